"""`a2a-db`, `a2a-db expand` and `a2a-db upgrade`"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from a2a_db.checks import inquiry, schema_changes
from a2a_db.checks.findings import blockers
from a2a_db.checks.situation import Situation
from a2a_db.commands import recording
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl, Step
from a2a_db.db.registry import ddl_for
from a2a_db.db.target import Target
from a2a_db.declarations import BASE, between
from a2a_db.errors import A2ADBError, UsageError
from a2a_db.names import PLACEHOLDER_OWNER, PRIMARY_KEYS, Command, Kind
from a2a_db.options import BatchOptions
from a2a_db.owners import ownership
from a2a_db.phases import enrolment
from a2a_db.phases.advice import advise
from a2a_db.schema import plan, revisions, script
from a2a_db.schema.apply import Planner, apply
from a2a_db.schema.inspection import check_tables, look
from a2a_db.schema.layout import Layout

log = logging.getLogger(__name__)

ANONYMOUS_NOTICE = "The owner '' is the anonymous caller: anyone who is not logged in can list these tasks."


@dataclass
class SchemaResult:
    database: str
    revisions: list[str]
    changes: list[str]
    notices: list[str]
    next_step: str


@recording.recorded("expand")
async def expand(
    target: Target, revision: str = "head", *, legacy_owner: str | None = None, create: bool = False
) -> SchemaResult:
    """Add whatever the tables lack up to `revision`, beside live traffic."""
    if ":" in revision:
        raise UsageError("A range of revisions is only for --sql. Name the last one alone.")
    planner = _planner(revision, legacy_owner, create)
    async with connect(target, create=True) as database:
        before = await database.read(lambda session: look(session, target.tables))
        # Pipelines run this on every deploy, with any role and on any server. Nothing bars it from doing nothing.
        if list(planner(before, ddl_for(database.backend))):
            for finding in await inquiry.require(_situation(database, before, revision, BatchOptions())):
                if finding.code in schema_changes.RISKS:
                    log.warning("%s %s", finding.message, finding.remedy)
            await recording.begin(database, before)
        changes = await apply(database, planner)
        after = await database.read(lambda session: look(session, target.tables))
        if (missing := after.missing()) and changes and revision == "head":
            raise A2ADBError(
                f"{database.address} still lacks {', '.join(missing)}. If a view or an index has a name that "
                "this needs, rename it and run again."
            )
        if changes:
            # The first expand has only now made the history.
            await recording.begin(database, after)
        notices = list(_notices(before, database.address, legacy_owner, changed=bool(changes)))
        advice = "Run `a2a-db` to reach head." if after.missing_columns() else await advise(database, after)
        return SchemaResult(database.address, after.stamps, changes, notices, advice)


async def expand_script(
    target: Target, revision: str = "head", *, legacy_owner: str | None = None, create: bool = False
) -> str:
    """The same as a script for the engine's own client. `from:to` writes one without connecting."""

    async def warn(database: Database, layout: Layout) -> None:
        situation = _situation(database, layout, revision, BatchOptions(dry_run=True))
        for finding in blockers(await inquiry.find(situation)):
            log.warning("Before you run the script: %s %s", finding.message, finding.remedy)

    planner_for = partial(_planner, owner=legacy_owner, create=create)
    return await script.write(target, revision, planner_for, unseen=BASE, on_look=warn)


def _situation(database: Database, layout: Layout, revision: str, options: BatchOptions) -> Situation:
    goal = revisions.resolve(revision.lstrip(":"), revisions.newest(layout.stamps))
    return Situation(database, layout, Command.EXPAND, options, revisions=between(BASE, goal))


def _planner(revision: str, owner: str | None, create: bool) -> Planner:
    if owner is not None:
        ownership.check_option("--legacy-owner", owner)
    if not revision.startswith(("+", "-")):
        revisions.resolve(revision)
    goal: list[str] = []

    def planner(layout: Layout, ddl: Ddl) -> Iterator[Step]:
        check_tables(layout, ddl, create=create)
        # A relative revision is counted once, not again after each retry.
        goal[:] = goal or [revisions.resolve(revision, revisions.newest(layout.stamps))]
        if goal[0] == BASE:
            return
        wanted = between(BASE, goal[0])
        yield from enrolment.forget_stale_phase(layout, ddl, wanted)
        yield from plan.additions(layout, ddl, wanted, owner)
        yield from enrolment.enrol(layout, ddl)
        yield from plan.stamp(
            layout, ddl, revisions.unknown(layout.stamps) or [revisions.newest([*layout.stamps, *goal])]
        )

    return planner


def _notices(before: Layout, address: str, owner: str | None, *, changed: bool) -> Iterator[str]:
    if created := [before.name(kind) for kind in PRIMARY_KEYS if kind not in before.tables and changed]:
        yield (
            f"{address} had no table {' and no table '.join(created)}, so {'both were' if created[1:] else 'it was'} "
            "created empty. If the agent already has such rows, this is the wrong database or table name."
        )
    for table in before.foreign.values():
        yield (
            f"The table {table.name} is another application's and was left alone. "
            "The SDK's versioned store needs that name."
        )
    if newer := revisions.unknown(before.stamps):
        yield f"The revision {', '.join(newer)} is not known to this a2a-db. It was left as it is."
    if owner == "":
        yield ANONYMOUS_NOTICE
    tasks = before.tables.get(Kind.TASKS)
    if (
        owner not in (None, PLACEHOLDER_OWNER)
        and tasks
        and "owner" in tasks.columns
        and tasks.columns["owner"].default != owner
    ):
        yield "Rows that exist keep their owner. `a2a-db owners assign --all NAME` gives the unowned ones this one."
