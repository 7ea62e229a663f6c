"""The database that a command works on: its connection, and the one retry loop."""

import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from sqlalchemy import Executable
from sqlalchemy.ext.asyncio import AsyncEngine
from tenacity import AsyncRetrying, retry_if_exception, wait_random_exponential

from a2a_db.db.backend import Backend
from a2a_db.db.session import Session
from a2a_db.db.target import Target
from a2a_db.db.trouble import Trouble
from a2a_db.errors import A2ADBError, BusyError

log = logging.getLogger(__name__)
T = TypeVar("T")
Work = Callable[[Session], Awaitable[T]]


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
        self._reported = 0.0

    @property
    def address(self) -> str:
        return self.backend.address(self.engine.url)

    @property
    def blocked_for(self) -> float:
        return 0.0 if self._failing_since is None else time.monotonic() - self._failing_since

    def made_progress(self) -> None:
        """Restart the deadline: it bounds one wait, not the whole of a long job."""
        self._failing_since = None

    async def session(self) -> Session:
        if self._session is None:
            self._session = await self._open_session(self.engine)
            # Only a connection tells MariaDB from MySQL.
            self.backend = self._session.backend
        return self._session

    async def disconnect(self) -> None:
        if self._session is not None:
            session, self._session = self._session, None
            await session.close()

    @asynccontextmanager
    async def side_session(self) -> AsyncIterator[Session]:
        session = await self._open_session(self.engine)
        try:
            yield session
        finally:
            await session.close()

    async def attempt(self, work: Work[T]) -> T:
        """Run `work`, from its start again after a lock timeout or a lost connection, up to the deadline."""

        async def once() -> T:
            try:
                return await work(await self.session())
            except Exception as error:
                if self.trouble(error) is Trouble.DISCONNECTED:
                    await self.disconnect()
                raise

        retrying = AsyncRetrying(
            retry=retry_if_exception(self._worth_retrying),
            wait=wait_random_exponential(0.02, 1.0),
            reraise=True,
        )
        self.made_progress()
        return await retrying(once)

    async def transact(self, work: Work[T]) -> T:
        """Run `work` in a transaction. It may look first, and calls `session.begin_writing()` before it writes."""

        async def enclosed(session: Session) -> T:
            async with session.transaction():
                return await work(session)

        return await self.attempt(enclosed)

    async def read(self, work: Work[T]) -> T:
        """Run `work`, which writes nothing, in a transaction."""
        return await self.transact(work)

    async def write(self, work: Work[T]) -> T:
        """Run `work` in a transaction that writes from its start."""

        async def writing(session: Session) -> T:
            await session.begin_writing()
            return await work(session)

        return await self.transact(writing)

    async def query(self, statement: Executable) -> Sequence[Any]:
        return await self.read(lambda session: session.rows(statement))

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
        return (self.backend.error_text(cause) or type(cause).__name__).rstrip(".")

    def _worth_retrying(self, error: BaseException) -> bool:
        if self.trouble(error) not in (Trouble.BUSY, Trouble.DISCONNECTED):
            return False
        now = time.monotonic()
        if self._failing_since is None:
            self._failing_since = self._reported = now
        if now - self._reported > 5:
            self._reported = now
            log.info("Still trying after %.0f s: %s", self.blocked_for, self.describe(error))
        return self.blocked_for < self.target.deadline
