"""Checks of the server and the role."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial

from a2a_db.checks.findings import Blinding, Finding, Level, Passing
from a2a_db.checks.situation import Situation
from a2a_db.db.registry import catalog_for, server_for
from a2a_db.db.server import Need
from a2a_db.names import PRIMARY_KEYS, Command

# Seconds
_LONG_TRANSACTION = 5.0
_FAILOVER = 15.0

_REWRITE = Need.READ | Need.UPDATE
_NEEDS = {
    Command.EXPAND: Need.READ | Need.ALTER,
    Command.MIGRATE: _REWRITE,
    Command.ASSIGN_OWNERS: _REWRITE,
    # These move rows to and from the originals, and set and lift the guard.
    Command.CONTRACT: _REWRITE | Need.INSERT_AND_DELETE | Need.ALTER | Need.CREATE,
    Command.ROLLBACK: _REWRITE | Need.INSERT_AND_DELETE | Need.ALTER,
    Command.DOWNGRADE: Need.READ | Need.ALTER | Need.DROP,
    Command.CLEANUP: Need.READ | Need.ALTER | Need.DROP,
}


async def fitness(situation: Situation) -> AsyncIterator[Finding]:
    """Settings and tables with which the journey cannot be made."""
    database, layout = situation.database, situation.layout
    server = server_for(database.backend)
    if obstacle := await database.attempt(server.unfit_setting):
        yield Blinding(situation.blocks(*Command), "unfit-setting", obstacle.cause, obstacle.remedy)
    for kind in layout.row_kinds:
        if obstacle := server.unfit_table(layout.tables[kind], PRIMARY_KEYS[kind]):
            yield Blinding(situation.blocks(*Command), "unfit-table", obstacle.cause, obstacle.remedy)


async def read_only(situation: Situation) -> AsyncIterator[Finding]:
    database, writes = situation.database, situation.command and not situation.options.dry_run
    ask = server_for(database.backend).read_only
    give_up = time.monotonic() + min(_FAILOVER, database.target.deadline)
    while (reason := await database.attempt(ask)) and writes and time.monotonic() < give_up:
        # After a failover, a new connection may lead to the new primary.
        await database.disconnect()
        await asyncio.sleep(0.5)
    if reason:
        level = Level.BLOCKER if writes else Level.INFO
        yield Finding(level, "read-only", f"The database is read-only: {reason}.", "Changes need the primary's URL.")


async def privileges(situation: Situation) -> AsyncIterator[Finding]:
    """The remedy is for the whole journey. It is a blocker only if this command needs a part of it."""
    if grants := await _missing(situation, Need.ALL):
        needed = situation.command and await _missing(situation, _need(situation))
        message = "This role may not do all that a2a-db needs."
        kind = Blinding if await _missing(situation, Need.READ) else Finding
        yield kind(Level.BLOCKER if needed else Level.WARNING, "privileges", message, f"Run: {'; '.join(grants)};")


def _need(situation: Situation) -> Need:
    if situation.options.dry_run or situation.command is None:
        return Need.READ
    need, layout = _NEEDS[situation.command], situation.layout
    if situation.command is Command.EXPAND and not (layout.missing_columns() or layout.missing_indexes()):
        need &= ~Need.ALTER
    enrols = situation.makes_own_tables
    return need | Need.CREATE if enrols or (situation.command is Command.EXPAND and layout.missing()) else need


async def _missing(situation: Situation, need: Need) -> list[str]:
    database, layout = situation.database, situation.layout
    ask, grants = server_for(database.backend).missing_privileges, dict[str, None]()
    for kind in layout.row_kinds:
        grants.update(dict.fromkeys(await database.attempt(partial(ask, table=layout.tables[kind], need=need))))
    return list(grants)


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
