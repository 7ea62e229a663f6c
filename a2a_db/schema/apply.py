"""Running a plan on a live database."""

import logging
from collections.abc import Awaitable, Callable, Iterable
from itertools import groupby

from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl, Step
from a2a_db.db.registry import catalog_for, ddl_for
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.db.trouble import Trouble
from a2a_db.errors import BusyError
from a2a_db.schema.inspection import look
from a2a_db.schema.layout import Layout

log = logging.getLogger(__name__)
Planner = Callable[[Layout, Ddl], Iterable[Step]]
# A planner that also reads from the database, which it does under the schema lock.
LivePlanner = Callable[[Session, Layout, Ddl], Awaitable[Iterable[Step]]]


async def apply(database: Database, planner: Planner) -> list[str]:
    """`apply_live`, for a plan that follows from the tables alone."""

    async def live(session: Session, layout: Layout, ddl: Ddl) -> Iterable[Step]:
        return planner(layout, ddl)

    return await apply_live(database, live)


async def apply_live(database: Database, planner: LivePlanner, *, always_lock: bool = False) -> list[str]:
    """Plan from a fresh look and run the steps, again after each setback. Return what this run changed.

    With nothing to do it takes no lock at all, unless `always_lock` asks to wait for a run in progress.
    """
    ddl = ddl_for(database.backend)
    changed: dict[str, None] = {}
    announced: set[str] = set()
    finished: set[tuple[str, ...]] = set()

    async def fresh_plan(session: Session) -> list[Step]:
        return list(await planner(session, await look(session, database.tables), ddl))

    def done(step: Step) -> None:
        if step.summary:
            changed[step.summary] = None
        if step.statements not in finished:
            finished.add(step.statements)
            database.made_progress()

    async def run(session: Session) -> None:
        async with ddl.exclusive(database, session):
            for table, group in groupby(await fresh_plan(session), lambda step: step.table):
                steps = list(group)
                if table and table.estimated_rows > 100_000 and table.name not in announced:
                    announced.add(table.name)
                    log.info("Changing %s (about %s rows).", table.name, f"{table.estimated_rows:,}")
                try:
                    await ddl.run(database, session, steps, done)
                except Exception as error:
                    if table is None or database.trouble(error) is not Trouble.BUSY:
                        raise
                    raise await _blocked(database, session, table, error) from None

    pending = await database.attempt(fresh_plan)
    if pending or always_lock:
        await database.attempt(run)
    return list(changed)


async def _blocked(database: Database, session: Session, table: TableInfo, error: Exception) -> BusyError:
    blockers = await catalog_for(database.backend).long_transactions(session, table, 1)
    if blockers:
        return BusyError(f"{table.name} is held by the open transaction of {', '.join(blockers[:5])}")
    unseen = ", and this role may not see by whom" if blockers is None else ""
    return BusyError(f"{table.name} is in use ({database.describe(error)}){unseen}")
