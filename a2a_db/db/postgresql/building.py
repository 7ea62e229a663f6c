"""PostgreSQL: a concurrent index build. It blocks nobody, so it may take any time, but wait only up to the deadline."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from a2a_db.db import silence
from a2a_db.db.database import Database
from a2a_db.db.postgresql import codes
from a2a_db.db.postgresql.session import PostgreSQLSession
from a2a_db.errors import A2ADBError

log = logging.getLogger(__name__)

_POOLER_REMEDY = (
    "Behind a pooler that cannot be lifted, so run this command with a URL that leads to the server itself."
)


async def run(
    database: Database, session: PostgreSQLSession, side: PostgreSQLSession, statements: Sequence[str]
) -> None:
    async def build() -> None:
        for sql in statements:
            log.debug("%s", sql)
            await session.packet(session.tagged(sql))

    async with _waiting_for_locks(session):
        building = asyncio.ensure_future(build())
        try:
            await _watch(database, session, side, building)
            await building
        except Exception as error:
            if session.backend.error_code(getattr(error, "orig", None) or error) not in codes.TIMED_OUT:
                raise
            remedy = _POOLER_REMEDY if session.pooled else "Run again when it may go on."
            raise A2ADBError(f"The index build was stopped: {database.describe(error)}. {remedy}") from None
        finally:
            await silence.abandon(building, 3)


@asynccontextmanager
async def _waiting_for_locks(session: PostgreSQLSession) -> AsyncIterator[None]:
    """A build cannot be in a transaction, and behind a pooler a SET outside one would leak to other clients."""
    if session.pooled:
        yield
        return
    given = await session.value("SHOW lock_timeout")
    await session.set({"lock_timeout": "0"})
    try:
        yield
    finally:
        with suppress(Exception):
            await session.set({"lock_timeout": given})


async def _watch(
    database: Database, session: PostgreSQLSession, side: PostgreSQLSession, building: "asyncio.Future[None]"
) -> None:
    moving = reported = time.monotonic()
    while not (await asyncio.wait([building], timeout=0.25))[0]:
        try:
            await side.packet("SELECT pg_stat_clear_snapshot()")
            found = await side.raw(f"SELECT array_to_string(pg_blocking_pids(pid), ', ') {session.at_work}")
            # A statement with results keeps its snapshot until the next one, and the build would wait for it.
            await side.packet("SET LOCAL lock_timeout = 0")
        except silence.SilenceError:
            session.hang_up()
            raise
        if found:
            session.seen_at_work()
        blockers, now = ", ".join(pids for (pids,) in found if pids), time.monotonic()
        if not blockers:
            moving = reported = now
        elif now - moving > database.target.deadline:
            raise A2ADBError(
                f"Gave up after {database.target.deadline:g} s: the index build waits for the transaction of "
                f"pid {blockers}. Run again when that has ended, or with a longer --deadline."
            )
        elif now - reported > 5:
            reported = now
            log.info("The index build waits for the transaction of pid %s. Traffic is not held up.", blockers)
            await side.end_overdue_runs()
