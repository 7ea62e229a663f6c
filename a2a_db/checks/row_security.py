"""Row-level security, which would show a command only some of the rows."""

from collections.abc import AsyncIterator
from functools import partial

from a2a_db.checks.findings import Blinding, Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.db.registry import catalog_for
from a2a_db.names import Command


async def hides_rows(situation: Situation) -> AsyncIterator[Finding]:
    database, catalog = situation.database, catalog_for(situation.database.backend)
    # Expand reads no row. `owners assign` and `downgrade` also read the versioned store's tables.
    level = Level.WARNING if situation.command is Command.EXPAND else Level.BLOCKER
    for table in situation.layout.tables.values():
        if remedy := await database.attempt(partial(catalog.row_security_remedy, table=table)):
            message = f"Row-level security hides rows of {table.name} from this role, and a2a-db must see them all."
            yield Blinding(level, "row-security", message, f"Use a role that has BYPASSRLS, or run: {remedy};")
            return
