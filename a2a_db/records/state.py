"""The recorded phase of each agent."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Table, select, update

from a2a_db.errors import A2ADBError
from a2a_db.names import Phase
from a2a_db.records.tables import FORMAT_VERSION
from a2a_db.session import Session

# Seconds for which a rolling store trusts the phase that it has read.
PHASE_CACHE = 2.0


@dataclass(frozen=True)
class AgentState:
    tasks_table: str
    push_table: str
    phase: Phase
    changed_at: datetime


async def read_all(session: Session, table: Table) -> list[AgentState]:
    rows = await session.rows(select(table))
    if any(row.format_version != FORMAT_VERSION for row in rows):
        raise A2ADBError(f"{table.name} was written by a newer release of a2a-db. Upgrade this one.")
    return [AgentState(row.tasks_table, row.push_table, Phase(row.phase), row.changed_at) for row in rows]


async def read_phase(session: Session, table: Table, tasks_table: str) -> Phase | None:
    phase = await session.value(select(table.c.phase).where(table.c.tasks_table == tasks_table))
    return None if phase is None else Phase(phase)


async def move(session: Session, table: Table, tasks_table: str, sources: set[Phase], phase: Phase) -> bool:
    """Record `phase` if the present one is among `sources`."""
    statement = update(table).where(table.c.tasks_table == tasks_table, table.c.phase.in_([p.value for p in sources]))
    return await session.run(statement.values(phase=phase.value, changed_at=session.backend.now())) > 0
