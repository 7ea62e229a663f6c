"""Whether the database is where a step expects it to be."""

from collections.abc import AsyncIterator

from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.names import Command, Kind, Phase
from a2a_db.schema.phase import current_phase


async def expanded(situation: Situation) -> AsyncIterator[Finding]:
    layout = situation.layout
    if not layout.expanded and situation.command not in (None, Command.EXPAND, Command.DOWNGRADE):
        yield Finding(Level.BLOCKER, "not-expanded", "The schema is not expanded.", "Run `a2a-db` first.")
    if Kind.TASKS not in layout.tables:
        message = f"There is no table {layout.scope}, so expand would create an empty one."
        yield Finding(Level.WARNING, "no-table", message, "If the agent has tasks, check the database URL.")


async def guard_in_the_way(situation: Situation) -> AsyncIterator[Finding]:
    layout = situation.layout
    guarded = [layout.name(kind) for kind in layout.row_kinds if layout.tables[kind].guarded]
    if guarded and (phase := await current_phase(situation.database, layout)) in (Phase.EXPANDED, Phase.COMPAT):
        message = f"The phase is {phase and phase.value}, but 0.3 may not insert into {' and '.join(guarded)}."
        yield Finding(Level.WARNING, "guard-in-the-way", message, "Run `a2a-db rollback`.")
