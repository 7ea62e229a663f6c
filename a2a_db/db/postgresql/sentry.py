"""PostgreSQL: ending a writing transaction whose client has stopped where no timeout of the server looks.

idle_in_transaction_session_timeout runs only between statements. A client that stops between parsing a statement
and running it, or while it reads a result, keeps its locks for ever. So for as long as such a transaction is open,
a second connection runs a block that watches it. The block runs on the server, and needs nothing more from us.
"""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from a2a_db.db import silence
from a2a_db.db.session import LONG_LEASE, Session

log = logging.getLogger(__name__)

# A role that was SET may not look at, or end, the sessions of the role that logged in.
AS_LOGIN = "SET LOCAL ROLE NONE"

# The transaction holds the advisory lock until it ends. A slow transfer is let be while nobody waits for it.
_WATCH = """DO $$ BEGIN LOOP
    BEGIN PERFORM pg_advisory_xact_lock({key}); RETURN; EXCEPTION WHEN lock_not_available THEN END;
    PERFORM pg_stat_clear_snapshot();
    PERFORM pg_terminate_backend(pid) FROM pg_stat_activity AS writer
    WHERE strpos(application_name, '{tag}') > 0 AND xact_start IS NOT NULL AND wait_event_type = 'Client'
        AND clock_timestamp() - state_change > interval '{seconds} s' * CASE
            WHEN EXISTS (SELECT FROM pg_locks WHERE NOT granted AND writer.pid = ANY (pg_blocking_pids(pg_locks.pid)))
            THEN 1 ELSE {longer} END;
END LOOP; END $$"""


class Sentry:
    def __init__(self, open_session: Callable[[], Awaitable[Session]], tag: str, settings: str) -> None:
        self._open_session, self._tag, self._settings = open_session, tag, settings
        self._session: Session | None = None
        self._watching: asyncio.Future[Any] | None = None
        self._refused = False

    async def ready(self, patience: float) -> int:
        """Connect, before anything is locked. Return the key of the lock for the transaction to take."""
        if self._watching:
            try:
                await silence.answer(self._watching, 1)
            except Exception:
                await self.close()
        if not (self._session or self._refused):
            try:
                self._session = await silence.answer(self._open_session(), min(patience, LONG_LEASE))
            except Exception as error:
                self._refused = True
                log.debug(
                    "No second connection (%s), so only the server's timeout guards writes.", type(error).__name__
                )
        return secrets.randbits(62)

    def guard(self, key: int, seconds: int) -> None:
        if self._session:
            watch = _WATCH.format(key=key, tag=self._tag, seconds=seconds, longer=2 * LONG_LEASE)
            self._session.patience = float("inf")
            self._watching = asyncio.ensure_future(
                self._session.packet(f"{self._settings}; {AS_LOGIN}; SET LOCAL lock_timeout = '100ms'; {watch}")
            )

    async def close(self) -> None:
        watching, session, self._watching, self._session = self._watching, self._session, None, None
        if watching and not watching.done():
            with suppress(Exception):
                await silence.answer(watching, 0.5, hang_up=session.hang_up if session else None)
        elif watching:
            await silence.abandon(watching)
        if session:
            await session.close()
