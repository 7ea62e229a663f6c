"""The phase and what follows from it. Other runs move it at any time, so it is read where it is used."""

from a2a_db.db.database import Database
from a2a_db.names import Kind, Phase
from a2a_db.records import state
from a2a_db.schema.layout import Layout


async def current_phase(database: Database, layout: Layout) -> Phase | None:
    """The recorded phase, if the schema bears it out. The SDK's tool records none."""
    if not layout.expanded:
        return None
    agent = await state.recorded(database, layout.records)
    return agent.phase if agent else Phase.EXPANDED


async def contractible_kinds(database: Database, layout: Layout) -> list[Kind]:
    """A push config table that agents share moves on with the last of them."""
    held_back = await state.sharers_on_v03(database, layout.records)
    return [kind for kind in layout.row_kinds if not (held_back and kind is Kind.PUSH)]
