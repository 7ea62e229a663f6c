"""The database that a command works on: its connection, and the one retry loop."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from sqlalchemy import Executable
from sqlalchemy.ext.asyncio import AsyncEngine
from tenacity import AsyncRetrying, retry_if_exception, wait_random_exponential

from a2a_db.db import silence
from a2a_db.db.backend import Backend
from a2a_db.db.session import PATIENCE, Session
from a2a_db.db.target import Target
from a2a_db.db.trouble import Trouble
from a2a_db.errors import A2ADBError, BusyError

log = logging.getLogger(__name__)
T = TypeVar("T")
Work = Callable[[Session], Awaitable[T]]

_RETRIED = (Trouble.BUSY, Trouble.DISCONNECTED, Trouble.READ_ONLY)
# Seconds for which an answer is awaited, however near the deadline is.
_LEAST_PATIENCE = 3.0
_MOST_STRETCH = 16


class Database:
    def __init__(
        self,
        target: Target,
        engine: AsyncEngine,
        backend: Backend,
        open_session: Callable[[AsyncEngine], Awaitable[Session]],
    ) -> None:
        self.target = target
        self.tables = target.tables
        self.engine = engine
        self.backend = backend
        self._open_session = open_session
        self._session: Session | None = None
        self._failing_since: float | None = None
        self._reported = self._looked = 0.0
        self._given_up = False
        self._silent_runs: list[str] = []

    @property
    def address(self) -> str:
        return self.backend.address(self.engine.url)

    @property
    def blocked_for(self) -> float:
        return 0.0 if self._failing_since is None else time.monotonic() - self._failing_since

    def made_progress(self) -> None:
        """Restart the deadline: it bounds one wait, not the whole of a long job."""
        self._failing_since = None

    @property
    def _time_left(self) -> float:
        return max(self.target.deadline - self.blocked_for, _LEAST_PATIENCE)

    async def _open(self) -> Session:
        session = await silence.answer(self._open_session(self.engine), self._time_left)
        session.patience = min(PATIENCE, self._time_left)
        return session

    async def session(self) -> Session:
        if self._session is None:
            self._session = await self._open()
            # Only a connection tells MariaDB from MySQL.
            self.backend = self._session.backend
        return self._session

    async def disconnect(self) -> None:
        if self._session is not None:
            session, self._session = self._session, None
            await session.close()

    @asynccontextmanager
    async def side_session(self) -> AsyncIterator[Session]:
        if self._session:
            # A caller's pool need lend no more than two connections.
            await self._session.dismiss_helpers()
        session = await self._open()
        try:
            yield session
        finally:
            await session.close()

    async def attempt(self, work: Work[T]) -> T:
        """Run `work`, from its start again after a lock timeout or a lost connection, up to the deadline."""

        silences = overruns = 0

        async def once() -> T:
            nonlocal silences, overruns
            session = None
            try:
                session = await self.session()
                # What looks like silence, at either end, may be a slow link or a slow machine.
                session.patience = min(PATIENCE * 2**silences, self._time_left)
                session.stretch, session.overran = min(2 ** max(overruns - 1, 0), _MOST_STRETCH), False
                return await work(session)
            except Exception as error:
                trouble = self.trouble(error)
                if trouble in _RETRIED:
                    self._note_failure(error)
                if session and trouble in (Trouble.DISCONNECTED, Trouble.READ_ONLY):
                    # After a failover, a new connection may lead to the new primary.
                    silences += isinstance(error, silence.SilenceError)
                    overruns += session.overran
                    await self.disconnect()
                elif trouble is Trouble.BUSY and self.blocked_for > 1:
                    await self.clear_the_way()
                raise

        retrying = AsyncRetrying(
            retry=retry_if_exception(self._worth_retrying),
            wait=wait_random_exponential(0.02, 1.0),
            reraise=True,
        )
        # The cleaning up after a lost database gets one try, and not a deadline of its own.
        if not self._given_up:
            self.made_progress()
        result: T = await retrying(once)
        self._given_up = False
        self.made_progress()
        return result

    async def clear_the_way(self) -> list[str]:
        """While waiting, outside a transaction: name the silent sessions of other runs, and end the overdue ones."""
        if self._session and time.monotonic() - self._looked > 1:
            self._looked, found = time.monotonic(), []
            with suppress(Exception):
                found = await self._session.silent_runs()
            for name in found:
                if name not in self._silent_runs:
                    log.info(
                        "Another run of a2a-db (%s) has gone silent. Taking over when its session has ended.", name
                    )
            self._silent_runs = found
        return self._silent_runs

    async def transact(self, work: Work[T], *, snapshot: bool = False) -> T:
        """Run `work` in a transaction. It may look first, and calls `session.begin_writing()` before it writes."""

        async def enclosed(session: Session) -> T:
            async with session.transaction(snapshot=snapshot):
                return await work(session)

        return await self.attempt(enclosed)

    async def read(self, work: Work[T], *, snapshot: bool = False) -> T:
        """Run `work`, which writes nothing, in a transaction. With `snapshot`, PostgreSQL shows it one moment."""
        return await self.transact(work, snapshot=snapshot)

    async def write(self, work: Work[T]) -> T:
        """Run `work` in a transaction that writes from its start."""

        async def writing(session: Session) -> T:
            await session.begin_writing()
            return await work(session)

        return await self.transact(writing)

    async def query(self, statement: Executable) -> Sequence[Any]:
        return await self.read(lambda session: session.rows(statement))

    async def unless_denied(self, question: Awaitable[T]) -> T | None:
        """The answer, or None if this role may not ask."""
        try:
            return await question
        except Exception as error:
            if self.trouble(error) is not Trouble.DENIED:
                raise
            return None

    def trouble(self, error: BaseException) -> Trouble | None:
        return Trouble.BUSY if isinstance(error, BusyError) else self.backend.trouble(error)

    def describe(self, error: BaseException) -> str:
        """One line about a driver's error, without the statement, its values or the row."""
        if isinstance(error, A2ADBError):
            return str(error)
        cause = getattr(error, "orig", None) or error
        # aiomysql says only "Can't connect", whether the port is closed or the certificate is wrong.
        if isinstance(cause.__cause__, OSError):
            cause = cause.__cause__
        if isinstance(cause, asyncio.TimeoutError):
            return "it does not answer"
        return (self.backend.error_text(cause) or type(cause).__name__).rstrip(".")

    def _note_failure(self, error: BaseException) -> None:
        if self._failing_since is None:
            silent = error.seconds if isinstance(error, silence.SilenceError) else 0
            self._failing_since = self._reported = time.monotonic() - silent

    def _worth_retrying(self, error: BaseException) -> bool:
        if (trouble := self.trouble(error)) not in _RETRIED:
            return False
        if self.blocked_for >= self.target.deadline:
            self._given_up = trouble is not Trouble.BUSY
            return False
        if time.monotonic() - self._reported > 5:
            self._reported = time.monotonic()
            log.info("Still trying after %.0f s: %s", self.blocked_for, self.describe(error))
        return True
