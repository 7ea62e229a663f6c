"""Checks of the server and the role."""

from collections.abc import AsyncIterator
from functools import partial

from a2a_db.checks.findings import Finding, Level, Passing
from a2a_db.checks.situation import Situation
from a2a_db.db.registry import catalog_for
from a2a_db.names import Command

_LONG_TRANSACTION = 5.0


async def privileges(situation: Situation) -> AsyncIterator[Finding]:
    database, layout = situation.database, situation.layout
    catalog, grants = catalog_for(database.backend), dict[str, None]()
    for kind in layout.row_kinds:
        missing = await database.attempt(partial(catalog.missing_privileges, table=layout.tables[kind]))
        grants.update(dict.fromkeys(missing))
    if grants:
        level = situation.blocks(Command.EXPAND, Command.CONTRACT, Command.ROLLBACK, Command.DOWNGRADE)
        yield Finding(level, "privileges", "This role may not do all that a2a-db needs.", f"Run: {'; '.join(grants)};")


async def long_transactions(situation: Situation) -> AsyncIterator[Finding]:
    database, layout = situation.database, situation.layout
    catalog, holders, blind = catalog_for(database.backend), dict[str, None](), False
    for kind in layout.row_kinds:
        ask = partial(catalog.long_transactions, table=layout.tables[kind], seconds=_LONG_TRANSACTION)
        found = await database.attempt(ask)
        holders.update(dict.fromkeys(found or ()))
        blind |= found is None
    if holders:
        message = f"A change of the schema would have to wait for the transaction of {', '.join(list(holders)[:5])}."
        level = Level.BLOCKER if layout.missing() and situation.command else Level.WARNING
        yield Passing(level, "long-transaction", message, "Let it finish, or end it.")
    elif blind:
        message = "This role cannot see other roles' transactions, which might block a change of the schema."
        yield Finding(Level.INFO, "transactions-hidden", message, f"Grant it {catalog.monitor_privilege}.")
