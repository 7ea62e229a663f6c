"""The only writer of the phase."""

from sqlalchemy import Table, update

from a2a_db.db.session import Session
from a2a_db.names import Phase


async def move(session: Session, table: Table, tasks_table: str, sources: set[Phase], phase: Phase) -> bool:
    """Record `phase` if the present one is among `sources`."""
    statement = update(table).where(table.c.tasks_table == tasks_table, table.c.phase.in_([p.value for p in sources]))
    return await session.run(statement.values(phase=phase.value, changed_at=session.backend.now())) > 0
