"""`a2a-db downgrade`"""

from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy.exc import DBAPIError

from a2a_db.checks import inquiry, losses, survey
from a2a_db.checks.findings import GateRefusedError, blockers
from a2a_db.checks.situation import Situation
from a2a_db.commands import recording
from a2a_db.commands.expand import SchemaResult
from a2a_db.counting import counted
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl, Step
from a2a_db.db.target import Target
from a2a_db.declarations import BASE, Additions, between, head
from a2a_db.errors import A2ADBError, UsageError
from a2a_db.names import Command
from a2a_db.options import BatchOptions
from a2a_db.records import originals
from a2a_db.records.tables import ORIGINALS
from a2a_db.schema import change, inspection, plan, revisions, script
from a2a_db.schema.apply import Planner, apply
from a2a_db.schema.layout import Layout


@recording.recorded("downgrade")
async def downgrade(
    target: Target, revision: str = "base", *, force: bool = False, options: BatchOptions | None = None
) -> SchemaResult:
    """Remove what the revisions after `revision` added, unless that would strand or lose data."""
    if ":" in revision:
        raise UsageError("A range of revisions is only for --sql. Name the last one alone.")
    async with connect(target) as database:
        goal, kept = await _pass_gates(database, revision, force, options or BatchOptions())
        await recording.begin(database, await inspection.load(database))
        changes = await apply(database, _planner(goal, keep_originals=bool(kept)))
        after = await database.read(lambda session: inspection.look(session, target.tables))
        staying = counted(kept, "saved original stays", "saved originals stay")
        notices = [f"{staying} in {ORIGINALS}. See `a2a-db originals list`."] if kept else []
        if change.has_expanded_neighbours(after):
            notices.append("Another agent in this database is still expanded, so what they share was kept.")
        advice = "None: the schema is that of 0.3." if goal == BASE else "`a2a-db downgrade` removes the rest."
        return SchemaResult(database.address, after.stamps, changes, notices, f"{advice} `a2a-db` expands it again.")


async def downgrade_script(
    target: Target, revision: str = "base", *, force: bool = False, options: BatchOptions | None = None
) -> str:
    """The same as a script. The gates apply when it is written, and it repeats the one on 1.0 rows."""
    if ":" not in revision:
        async with connect(target) as database:
            # Another role may run the script, and on another server.
            await _pass_gates(database, revision, force, replace(options or BatchOptions(), dry_run=True))

    def planner_for(end: str) -> Planner:
        def planner(layout: Layout, ddl: Ddl) -> Iterator[Step]:
            yield from plan.assert_no_v10_rows(layout, ddl)
            yield from _planner(_goal(layout, end), keep_originals=True)(layout, ddl)

        return planner

    return await script.write(target, revision, planner_for, unseen=head())


async def _pass_gates(database: Database, revision: str, force: bool, options: BatchOptions) -> tuple[str, int]:
    """Return the revision to go to, and how many originals there are."""
    layout = await inspection.load(database)
    goal = _goal(layout, revision)
    while True:
        try:
            situation = Situation(database, layout, Command.DOWNGRADE, options, revisions=between(head(), goal))
            await inquiry.require(situation)
            rows = await survey.for_v03(database, layout, options) if layout.expanded else None
            findings = await losses.of_downgrade(database, layout, unwanted(layout, goal), rows, force=force)
            kept = await originals.count(database, layout.records, everyone=True)
        except (DBAPIError, A2ADBError):
            # Another downgrade may have dropped what this one was reading.
            seen, layout = layout, await inspection.load(database)
            if _columns(seen) == _columns(layout):
                raise
            continue
        if found := blockers(findings):
            raise GateRefusedError(found, "Nothing was changed.")
        return goal, kept


def _columns(layout: Layout) -> dict[str, list[str]]:
    return {table.name: list(table.columns) for table in (*layout.tables.values(), *layout.records.present.values())}


def _goal(layout: Layout, revision: str) -> str:
    if newer := revisions.unknown(layout.stamps):
        raise A2ADBError(
            f"The revision {newer[0]} is not known to this a2a-db. Go down to {head()} with the tool that applied it."
        )
    present = revisions.newest(layout.stamps)
    goal = revisions.resolve(revision, head() if present == BASE and layout.expanded else present)
    if revisions.newest([goal, present]) != present and not layout.expanded:
        raise UsageError(f"{goal} is later than the present revision, {present}. Use `a2a-db upgrade`.")
    return goal


def unwanted(layout: Layout, goal: str) -> Additions:
    """What going down to `goal` removes."""
    return change.unshared(layout, between(head(), goal))


def _planner(goal: str, *, keep_originals: bool) -> Planner:
    def planner(layout: Layout, ddl: Ddl) -> Iterator[Step]:
        inspection.check_tables(layout, ddl, create=True)
        yield from plan.removals(layout, ddl, unwanted(layout, goal))
        if goal == BASE:
            yield from plan.forget_agent(layout, ddl, keep_originals=keep_originals)
        if layout.stamps and not change.has_expanded_neighbours(layout):
            yield from plan.stamp(layout, ddl, [] if goal == BASE else [goal])

    return planner
