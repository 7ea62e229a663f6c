"""Checks of what users have added to the SDK's tables."""

from collections.abc import AsyncIterator

from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.schema import definitions


async def lost_by_quarantine(situation: Situation) -> AsyncIterator[Finding]:
    layout = situation.layout
    for kind in layout.row_kinds if situation.quarantine else ():
        known = definitions.definition(situation.database.backend, kind, None, kind.value).c
        if extra := ", ".join(name for name in layout.tables[kind].columns if name not in known):
            message = f"--quarantine would lose the columns {extra} of {layout.name(kind)}, which are not A2A's."
            remedy = "Run without it, and move the rows that it lists yourself."
            yield Finding(Level.BLOCKER, "own-columns", message, remedy)
