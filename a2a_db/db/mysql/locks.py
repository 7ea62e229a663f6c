"""MySQL: getting a table's metadata lock without failing live saves.

A statement that waits for the lock deadlocks with any transaction that has read the table and now writes
to it, as every SDK save does, and the save is the victim. So the lock is asked for at a moment when nobody
holds it. Only if no such moment comes, or none can be seen, does the statement wait, and then briefly.
"""

import asyncio
import logging
import time
from contextlib import suppress

from sqlalchemy.exc import DBAPIError

from a2a_db.db import silence
from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl
from a2a_db.db.mysql.codes import Code
from a2a_db.db.mysql.session import MySQLSession
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.db.trouble import Trouble
from a2a_db.errors import BusyError

log = logging.getLogger(__name__)

# Seconds to look for a free moment before waiting in line, and between two waits in line.
PATIENCE = 15.0
QUEUE_INTERVAL = 5.0
_LONGEST_WAIT = 0.06


def holders(ddl: Ddl, table: TableInfo) -> str:
    schema = ddl.literal(table.schema) if table.schema else "DATABASE()"
    return (
        "performance_schema.metadata_locks WHERE object_type = 'TABLE'"
        f" AND object_schema = {schema} AND object_name = {ddl.literal(table.name)}"
    )


class MetadataLocks:
    def __init__(self, ddl: Ddl) -> None:
        self.ddl = ddl
        self._queued_at = -QUEUE_INTERVAL
        self._warned = False

    async def run(self, database: Database, session: MySQLSession, table: TableInfo, sql: str) -> None:
        """Run statements that need the lock on `table`, or raise an error that is worth a retry."""
        log.debug("%s", sql)
        async with database.side_session() as side:
            careful = await self.can_pick_moment(session)
            if not careful or database.blocked_for > PATIENCE:
                if await self._may_queue(database, side, table):
                    return await self._queue(session, side, sql)
                if not careful:
                    raise BusyError("this role cannot see who holds the table, so it must wait in line for it")
            give_up = time.monotonic() + 1
            while not await self.try_now(session, side, table, sql):
                if time.monotonic() > give_up:
                    raise BusyError("the table was never free")
        return None

    async def can_pick_moment(self, session: Session) -> bool:
        try:
            # This query holds a lock itself, so no rows means that the instrument is off.
            return bool(await session.raw("SELECT 1 FROM performance_schema.metadata_locks LIMIT 1"))
        except DBAPIError as error:
            if session.backend.trouble(error) is not Trouble.DENIED:
                raise
            return False

    async def try_now(self, session: MySQLSession, side: Session, table: TableInfo, sql: str) -> bool:
        # Both statements go in one packet. The first fails if anyone holds the lock, which skips the second.
        gate = f"DO (SELECT 1 UNION ALL SELECT 1 FROM {holders(self.ddl, table)})"
        try:
            await self._watched(session, side, f"{gate}; {sql}")
        except DBAPIError as error:
            if error.orig is None or session.backend.error_code(error.orig) != Code.SUBQUERY_RETURNS_ROWS:
                raise
            return False
        return True

    async def _may_queue(self, database: Database, side: Session, table: TableInfo) -> bool:
        """Waiting behind a long transaction would risk live saves for nothing."""
        return (
            database.target.queue_for_locks
            and time.monotonic() - self._queued_at >= QUEUE_INTERVAL
            and not await self.ddl.catalog.long_transactions(side, table, 1)
        )

    async def _queue(self, session: MySQLSession, side: Session, sql: str) -> None:
        self._queued_at = time.monotonic()
        try:
            await self._watched(session, side, sql)
        except DBAPIError:
            if not self._warned:
                self._warned = True
                log.warning("Waited in line for a busy table. A save in flight may have failed with a deadlock.")
            raise
        self._queued_at = -QUEUE_INTERVAL

    async def _watched(self, session: MySQLSession, side: Session, sql: str) -> None:
        """Run `sql`, and kill it if it waits: lock_wait_timeout cannot be less than a whole second."""
        running = asyncio.ensure_future(session.packet(sql))
        kill = f"KILL QUERY {session.id}"
        try:
            moving = time.monotonic()
            while not (await asyncio.wait([running], timeout=0.015))[0]:
                state = await side.value(f"SELECT state FROM information_schema.processlist WHERE id = {session.id}")
                if state:
                    session.seen_at_work()
                if state != "Waiting for table metadata lock":
                    moving = time.monotonic()
                elif time.monotonic() - moving > _LONGEST_WAIT:
                    await side.raw(kill)
                    break
            await running
        finally:
            if not running.done():
                with suppress(Exception):
                    await side.raw(kill)
            await silence.abandon(running)
