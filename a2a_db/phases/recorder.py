"""The only code that moves a recorded phase. What it writes, `table` decides."""

from datetime import timedelta

from sqlalchemy import delete, select, update

from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.errors import PhaseChangedError
from a2a_db.jobs.convert import Contract, Rollback
from a2a_db.names import Phase
from a2a_db.phases.table import Move, Request, Standing, decide
from a2a_db.records import state
from a2a_db.records.scope import Records

# SQLite's clock has no finer step.
_TICK = timedelta(milliseconds=1)


async def read(database: Database, records: Records) -> Standing:
    agent = await state.recorded(database, records)
    return Standing(agent.phase, agent.changed_at) if agent else Standing(Phase.EXPANDED)


async def record(database: Database, records: Records, request: Request) -> Move:
    table, ranges = records.tables.state, records.tables.ranges
    this_agent = table.c.tasks_table == records.scope

    async def move(session: Session) -> Move:
        found = await session.rows(select(table.c.phase, table.c.changed_at).where(this_agent).with_for_update())
        if not found:
            raise PhaseChangedError("this run", None)
        before = Standing(Phase(found[0].phase), found[0].changed_at)
        job = Contract.name if before.phase.writes_v10 else Rollback.name
        begun = select(ranges.c.run_id).filter_by(tasks_table=records.scope, job=job)
        converting = await session.rows(begun.where(ranges.c.updated_at >= before.since).limit(1))
        if (phase := decide(request, before, converting=bool(converting))) is None:
            return Move(before, before)
        now = await session.value(select(session.backend.now()))
        since = now + _TICK if now == before.since else now
        await session.run(update(table).where(this_agent).values(phase=phase.value, changed_at=since))
        return Move(before, Standing(phase, since))

    return await database.write(move)


async def see_out_opposite_run(database: Database, records: Records, phase: Phase) -> None:
    """Deleting its checkpoints waits for its batches in flight. Later ones see the phase, and stop."""
    opposite = Rollback.name if phase.writes_v10 else Contract.name
    statement = delete(records.tables.ranges).filter_by(tasks_table=records.scope, job=opposite)
    await database.write(lambda session: session.run(statement))
