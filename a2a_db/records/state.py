"""Reading the recorded phase of each agent. Only `a2a_db.phases` writes it."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Table, select

from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.errors import A2ADBError
from a2a_db.names import Phase
from a2a_db.records.scope import Records
from a2a_db.records.tables import FORMAT_VERSION, STATE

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


async def read_phase(session: Session, records: Records) -> Phase | None:
    table = records.tables.state
    phase = await session.value(select(table.c.phase).where(table.c.tasks_table == records.scope))
    return None if phase is None else Phase(phase)


async def recorded(database: Database, records: Records) -> AgentState | None:
    return next((agent for agent in await all_recorded(database, records) if agent.tasks_table == records.scope), None)


async def sharers_on_v03(database: Database, records: Records) -> list[str]:
    """The agents that hold back a shared push config table: it moves on with the last of them."""
    agents = await all_recorded(database, records) if records.push_sharers else []
    return [a.tasks_table for a in agents if a.tasks_table in records.push_sharers and not a.phase.writes_v10]


async def all_recorded(database: Database, records: Records) -> list[AgentState]:
    if STATE not in records.present:
        return []
    return await database.read(lambda session: read_all(session, records.tables.state))
