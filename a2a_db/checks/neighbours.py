"""The other agents in the same database."""

from collections.abc import AsyncIterator

from sqlalchemy import literal, select

from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.db.database import Database
from a2a_db.db.table_info import TableInfo
from a2a_db.jobs.columns import labelled
from a2a_db.names import Kind, Phase
from a2a_db.records import state
from a2a_db.schema.layout import Layout

_SHOWN = 10


async def other_agents(situation: Situation) -> AsyncIterator[Finding]:
    if others := situation.layout.others[Kind.TASKS]:
        message = f"This database also holds the tasks of other agents: {listed(situation.layout, others)}."
        yield Finding(Level.INFO, "other-agents", message, "Each moves on its own. `a2a-db status --all` shows them.")


def listed(layout: Layout, tables: list[TableInfo]) -> str:
    more = f", and {len(tables) - _SHOWN:,} more" if len(tables) > _SHOWN else ""
    return ", ".join(map(layout.shown, tables[:_SHOWN])) + more


async def behind(database: Database, layout: Layout) -> list[TableInfo]:
    """The tasks tables of the agents that have not been contracted, or that this role cannot read."""
    phases = {agent.tasks_table: agent.phase for agent in await state.all_recorded(database, layout.records)}
    return [
        table
        for table in layout.others[Kind.TASKS]
        if not await _has_moved(database, table, phases.get(table.name) if table.schema == layout.schema else None)
    ]


async def _has_moved(database: Database, table: TableInfo, phase: Phase | None) -> bool:
    if "protocol_version" not in table.columns or phase not in (None, Phase.CONTRACTED):
        return False
    if phase is Phase.CONTRACTED:
        return True
    behind = select(literal(1)).where(labelled(table, v10=False)).limit(1)
    return await database.unless_denied(database.query(behind)) == []
