"""The database that a command works on: its connection, the one retry loop, and the error boundary."""

import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import Executable
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncEngine
from tenacity import AsyncRetrying, retry_if_exception, wait_random_exponential

from a2a_db import urls
from a2a_db.engines import backend_for, backend_named
from a2a_db.engines.base import Backend, Trouble
from a2a_db.errors import A2ADBError, BusyError, UnreachableError
from a2a_db.names import DEADLINE, Tables
from a2a_db.session import Session

log = logging.getLogger(__name__)
T = TypeVar("T")
Work = Callable[[Session], Awaitable[T]]


@dataclass(frozen=True)
class Target:
    """Which database and tables to work on.

    `database` is a URL, or an engine whose pool can lend two connections. `deadline` is how many seconds
    to keep retrying when a lock is taken or the connection is lost. With `queue_for_locks` off, MySQL and
    MariaDB never wait in line for a busy table, which can fail a live save.
    """

    database: str | AsyncEngine = field(repr=False)
    tables: Tables = field(default_factory=Tables)
    deadline: float = DEADLINE
    queue_for_locks: bool = True


class Database:
    def __init__(self, target: Target, engine: AsyncEngine) -> None:
        self.target = target
        self.tables = target.tables
        self.engine = engine
        self._session: Session | None = None
        self._failing_since: float | None = None
        self._reported = 0.0

    @property
    def backend(self) -> Backend:
        return backend_for(self.engine.dialect)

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
            self._session = await Session.open(self.engine)
        return self._session

    async def disconnect(self) -> None:
        if self._session is not None:
            session, self._session = self._session, None
            await session.close()

    @asynccontextmanager
    async def side_session(self) -> AsyncIterator[Session]:
        session = await Session.open(self.engine)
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

    async def read(self, work: Work[T]) -> T:
        """Run `work` in a transaction. If it writes, it first calls `session.begin_writing()`."""

        async def transact(session: Session) -> T:
            async with session.transaction():
                return await work(session)

        return await self.attempt(transact)

    async def write(self, work: Work[T]) -> T:
        async def writing(session: Session) -> T:
            await session.begin_writing()
            return await work(session)

        return await self.read(writing)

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


@asynccontextmanager
async def connect(target: Target, *, create: bool = False) -> AsyncIterator[Database]:
    """Connect, and turn every error of the driver into one of ours. `create` allows a new SQLite file."""
    if isinstance(target.database, str):
        url = urls.parse(target.database)
        engine = backend_named(url.get_backend_name()).create_engine(url, create=create)
    else:
        engine = target.database
    database = Database(target, engine)
    try:
        try:
            await database.session()
        except Exception as error:
            # A connection that opened and was then lost is retried like any other.
            if not getattr(error, "connection_invalidated", False):
                raise UnreachableError(
                    f"Cannot connect to {database.address}: {database.describe(error)}. Check the database URL."
                ) from None
        yield database
    except (SQLAlchemyError, BusyError, OSError) as error:
        raise _translated(database, error).with_traceback(error.__traceback__) from None
    except Exception as error:
        if database.trouble(error) is None:
            raise
        raise _translated(database, error).with_traceback(error.__traceback__) from None
    finally:
        await database.disconnect()
        if engine is not target.database:
            await engine.dispose()


def _translated(database: Database, error: BaseException) -> A2ADBError:
    cause, gave_up = database.describe(error), f"Gave up after {database.target.deadline:g} s"
    trouble = database.trouble(error)
    if trouble is Trouble.BUSY:
        return A2ADBError(f"{gave_up}: {cause}. Run again when that has ended, or with a longer --deadline.")
    if trouble is Trouble.DISCONNECTED:
        return UnreachableError(f"{gave_up} without {database.address}: {cause}. Run again to resume.")
    if trouble is Trouble.DENIED:
        return A2ADBError(f"{database.address} refused: {cause}. `a2a-db check` names the missing grants.")
    return A2ADBError(f"{database.address} reported: {cause}. Mend that and run again; it is safe to.")
