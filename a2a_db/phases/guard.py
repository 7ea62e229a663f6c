"""The guard, by which the database itself refuses writes from 0.3."""

from collections.abc import Iterator

from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl, Step
from a2a_db.db.session import Session
from a2a_db.names import Kind
from a2a_db.records import state
from a2a_db.schema import plan
from a2a_db.schema.apply import apply_live
from a2a_db.schema.layout import Layout


async def match_to_phase(database: Database) -> list[str]:
    """Set or lift the guard by the phase as it is under the schema lock, so that opposite runs cannot cross."""
    return await apply_live(database, _plan, always_lock=True)


async def _plan(session: Session, layout: Layout, ddl: Ddl) -> Iterator[Step]:
    agents = await state.read_all(session, layout.records.tables.state)
    on_v10 = {agent.tasks_table for agent in agents if agent.phase.writes_v10}
    held_back = layout.scope in on_v10 and not on_v10.issuperset(layout.records.push_sharers)
    return plan.guard(layout, ddl, [Kind.TASKS] if held_back else layout.row_kinds, on=layout.scope in on_v10)
