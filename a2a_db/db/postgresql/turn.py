"""PostgreSQL: one run at a time changes the schema.

Only a transaction's lock holds behind a pooler, so a second connection keeps a transaction open, on a lease.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from a2a_db.db import silence
from a2a_db.db.database import Database
from a2a_db.db.ddl import wait_for_turn
from a2a_db.db.postgresql.sentry import AS_LOGIN
from a2a_db.db.postgresql.session import NAMED, PostgreSQLSession

log = logging.getLogger(__name__)

_KEY = int.from_bytes(b"a2a-db", "big")
_HOLDER = (
    f"SELECT {NAMED} FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE datname = current_database()"
    f" AND locktype = 'advisory' AND granted AND (classid, objid) = ({_KEY >> 32}, {_KEY % 2**32})"
)
_BUILDS = (
    "FROM pg_stat_activity WHERE datname = current_database() AND state = 'active'"
    " AND query ~ '^(CREATE|DROP) INDEX CONCURRENTLY .* a2a-db:[0-9a-f]+ [*]/$'"
)
# Seconds
_HEARTBEAT = 1


@dataclass(frozen=True)
class Turn:
    session: PostgreSQLSession

    @property
    def fence(self) -> str:
        """A statement that fails once the turn is lost, so that a run that thaws cannot act on an old plan."""
        return (
            f"DO $$ BEGIN IF pg_try_advisory_xact_lock({self.session.key}) THEN"
            " RAISE lock_not_available USING MESSAGE = 'this run has lost its turn'; END IF; END $$"
        )


@asynccontextmanager
async def taken(database: Database, session: PostgreSQLSession) -> AsyncIterator[Turn]:
    async def try_lock() -> bool:
        # It is polled, because a session that waits for it has a snapshot, and would deadlock with a build.
        await session.begin()
        locked = await session.value(f"SELECT pg_try_advisory_xact_lock({_KEY})")
        await session.packet(f"{AS_LOGIN}; SELECT pg_advisory_xact_lock({session.key})" if locked else "ROLLBACK")
        return bool(locked)

    async def holder() -> str:
        return ", ".join(name for (name,) in await session.raw(_HOLDER)) or "now ended"

    async def keep_lease() -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT)
            await asyncio.shield(_renew(session))

    heartbeat = None
    try:
        await wait_for_turn(database, try_lock, holder)
        await _end_orphaned_builds(session)
        heartbeat = asyncio.ensure_future(keep_lease())
        yield Turn(session)
    finally:
        if heartbeat:
            await silence.abandon(heartbeat)
        with suppress(Exception):
            await silence.answer(session.end(commit=False), 2, hang_up=session.hang_up)


async def _renew(session: PostgreSQLSession) -> None:
    """If this fails, the fence tells. A statement without results also lets go of the last one's snapshot."""
    with suppress(Exception):
        await session.packet(AS_LOGIN)


async def _end_orphaned_builds(session: PostgreSQLSession) -> None:
    """The server goes on with the build of a run that has died, and ours would deadlock with it."""
    for (name,) in await session.raw(f"SELECT {NAMED} {_BUILDS}"):
        log.info("Taking over from an index build (%s) whose run of a2a-db has gone.", name)
    await session.packet(
        f"DO $$ BEGIN PERFORM pg_terminate_backend(pid) {_BUILDS}; EXCEPTION WHEN insufficient_privilege THEN END $$"
    )
    await _renew(session)
