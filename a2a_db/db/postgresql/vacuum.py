"""PostgreSQL keeps a row's old version until a vacuum. Autovacuum is too slow for a run, so the table would double."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from a2a_db.db import silence
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.postgresql.catalog import FAMILY
from a2a_db.db.postgresql.session import PostgreSQLSession
from a2a_db.db.table_info import TableInfo
from a2a_db.errors import A2ADBError

log = logging.getLogger(__name__)

# A vacuum is due when this share of a table has been rewritten, which is half of what sets off autovacuum,
# and at least this many bytes.
_SHARE, _LEAST_BYTES = 0.1, 64 * 2**20
_POLL = 1.0
# The table or its partitions, as far as this role may vacuum them.
_TABLES = f"""{FAMILY}
SELECT CAST(CAST(c.oid AS regclass) AS text) AS name, pg_table_size(c.oid) AS bytes,
    greatest(c.reltuples, pg_stat_get_live_tuples(c.oid), 1) AS rows, pg_stat_get_tuples_updated(c.oid) AS updates,
    pg_stat_get_vacuum_count(c.oid) + pg_stat_get_autovacuum_count(c.oid) AS vacuums
FROM family JOIN pg_class c USING (oid) WHERE c.relkind = 'r' AND pg_has_role(c.relowner, 'USAGE')
"""


async def _tables(database: Database, table: TableInfo) -> Sequence[Any]:
    return await database.read(lambda session: session.rows(_TABLES, table=session.backend.qualified(table)))


async def is_worth_it(database: Database, table: TableInfo) -> bool:
    """It takes a connection of its own, which a caller's pool may not have to spare."""
    found = await _tables(database, table) if isinstance(database.target.database, str) else ()
    return any(part.bytes > _LEAST_BYTES for part in found)


@asynccontextmanager
async def keeping_up(database: Database, table: TableInfo) -> AsyncIterator[None]:
    """Vacuum the table while it is rewritten, so that new versions take the place of old ones."""
    running = asyncio.ensure_future(_keep_up(database, table))
    try:
        yield
    finally:
        await silence.abandon(running, grace=3)


async def _keep_up(like: Database, table: TableInfo) -> None:
    # Whatever goes wrong here, the rows still get written.
    with suppress(A2ADBError):
        async with connect(like.target) as database:
            latest = {part.name: part for part in await _tables(database, table)}
            updates_at_vacuum = {name: part.updates for name, part in latest.items()}
            while True:
                await asyncio.sleep(_POLL)
                for part in await _tables(database, table):
                    before, latest[part.name] = latest.get(part.name, part), part
                    if part.vacuums != before.vacuums:
                        updates_at_vacuum[part.name] = before.updates
                    share = (part.updates - updates_at_vacuum.setdefault(part.name, part.updates)) / part.rows
                    if share > _SHARE and share * part.bytes > _LEAST_BYTES:
                        await _vacuum(database, part.name)


async def _vacuum(database: Database, name: str) -> None:
    session = await database.session()
    assert isinstance(session, PostgreSQLSession)
    log.debug("VACUUM %s", name)
    # It gives way to a vacuum that is under way. To give back empty pages would take a lock that stops traffic.
    await session.raw(session.tagged(f"VACUUM (SKIP_LOCKED, TRUNCATE false, PARALLEL 0) {name}"))
