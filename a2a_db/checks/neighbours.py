"""The other agents in the same database."""

from collections.abc import AsyncIterator

from sqlalchemy import literal, or_, select

from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.db.database import Database
from a2a_db.db.table_info import TableInfo
from a2a_db.db.trouble import Trouble
from a2a_db.formats import V10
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
    label = table.sql.c.protocol_version
    try:
        return not await database.query(select(literal(1)).where(or_(label.is_(None), label != V10)).limit(1))
    except Exception as error:
        if database.trouble(error) is not Trouble.DENIED:
            raise
        return False
