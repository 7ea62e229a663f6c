"""`a2a-db owners` and `a2a-db owners assign`"""

import time
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import func, select

from a2a_db.batch import runner, scans, scratch
from a2a_db.batch.tally import Count
from a2a_db.checks import inquiry
from a2a_db.checks.rows import ASSIGN_OWNERS
from a2a_db.checks.situation import Situation
from a2a_db.commands import recording
from a2a_db.commands.expand import ANONYMOUS_NOTICE
from a2a_db.commands.results import RowsResult, by_table
from a2a_db.counting import counted
from a2a_db.db.connecting import connect
from a2a_db.db.target import Target
from a2a_db.errors import UsageError
from a2a_db.names import Command, Kind
from a2a_db.options import BatchOptions
from a2a_db.owners import ownership, staging
from a2a_db.owners.assign import AssignOwners, Everyone, FromMetadata, OwnerSource
from a2a_db.owners.undo import Overwrite, Undo, last_overwrite
from a2a_db.phases.advice import advise
from a2a_db.phases.enrolment import with_bookkeeping
from a2a_db.records.tables import FORMER_OWNERS
from a2a_db.schema import inspection, plan
from a2a_db.schema.apply import apply
from a2a_db.schema.phase import current_phase


@dataclass
class OwnerCount:
    # None stands for the unowned rows, and '' for the anonymous caller.
    owner: str | None
    tasks: int
    push_configs: int


@dataclass
class Owners:
    database: str
    # The unowned rows first, then by number of tasks.
    owners: list[OwnerCount]
    next_step: str


@dataclass(kw_only=True)
class AssignResult(RowsResult):
    # Ids in the CSV file that match no task.
    unknown_ids: int


async def count_owners(target: Target) -> Owners:
    """Count tasks and push configs by owner."""
    async with connect(target) as database:
        layout = await inspection.load(database, expanded=True)
        counts = {kind: Counter[str | None]() for kind in (Kind.TASKS, Kind.PUSH)}
        for kind in layout.row_kinds:
            table = layout.tables[kind]
            owner = table.sql.c.owner
            grouped = select(func.min(owner), func.count()).group_by(database.backend.exact(owner))
            for name, count in await scans.aggregate(database, table, grouped):
                counts[kind][None if ownership.is_unowned(name) else name] += count
        owners = [
            OwnerCount(name, counts[Kind.TASKS][name], counts[Kind.PUSH][name])
            for name in counts[Kind.TASKS] | counts[Kind.PUSH]
        ]
        owners.sort(key=lambda entry: (entry.owner is not None, -entry.tasks, entry.owner or ""))
        unowned = bool(owners) and owners[0].owner is None
        advice = ASSIGN_OWNERS if unowned else f"Every row has an owner. {await advise(database, layout)}"
        return Owners(database.address, owners, advice)


@recording.recorded("owners assign")
async def assign_owners(
    target: Target,
    options: BatchOptions | None = None,
    *,
    everyone: str | None = None,
    from_metadata: str | None = None,
    from_csv: Path | str | None = None,
    overwrite: bool = False,
    undo: bool = False,
) -> AssignResult:
    """Give unowned tasks an owner from exactly one source. `everyone` is the command's `--all`."""
    if [everyone, from_metadata, from_csv, undo or None].count(None) != 3:
        raise UsageError("Give exactly one of --all NAME, --from-metadata KEY, --from-csv FILE and --undo.")
    ownership.check_option("--all", everyone or "")
    options, started = options or BatchOptions(), time.monotonic()
    with scratch.folder() if from_csv is not None else nullcontext("") as folder:
        async with connect(target) as database:
            layout = await inspection.load(database, expanded=True)
            await inquiry.require(Situation(database, layout, Command.ASSIGN_OWNERS, options))
            source: OwnerSource
            if undo:
                source = await last_overwrite(database, layout.records)
            elif from_csv is not None:
                source = await staging.stage(database, layout.tables[Kind.TASKS], Path(from_csv), Path(folder))
            else:
                source = FromMetadata(from_metadata or "") if everyone is None else Everyone(everyone)
            changes = []
            if not options.dry_run:
                layout = await with_bookkeeping(database, layout, *[FORMER_OWNERS] * overwrite)
                await recording.begin(database, layout)
                if everyone is not None:
                    kinds = [Kind.TASKS] if layout.push_shared else layout.row_kinds
                    changes = await apply(database, partial(plan.default_owner, owner=everyone, kinds=kinds))
            job: type[AssignOwners] = Undo if undo else Overwrite if overwrite else AssignOwners
            run = await runner.run(database, layout, job(source, overwrite or undo, options.assume_timezone), options)
            unknown = source.unknown_ids if isinstance(source, staging.FromList) else 0
            notices = [ANONYMOUS_NOTICE] if everyone == "" else []
            if unknown:
                notices.append(f"{counted(unknown, 'id in the file matches', 'ids in the file match')} no task.")
            if aside := run.total(Count.WEBHOOKS_SET_ASIDE):
                notices.append(
                    f"Someone other than the task's owner had set {counted(aside, 'push config')}, which this run "
                    f"{'would move' if options.dry_run else 'moved'} to the originals."
                )
            return AssignResult(
                command="owners assign",
                database=database.address,
                dry_run=options.dry_run,
                phase=await current_phase(database, layout),
                tables=by_table(layout, run),
                seconds=time.monotonic() - started,
                schema_changes=changes,
                notices=notices,
                unknown_ids=unknown,
                next_step="Run `a2a-db owners`, which shows what is still unowned.",
            )
