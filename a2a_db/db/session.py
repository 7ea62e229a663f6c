"""One connection. It is in autocommit, and the engine's subclass spells out each transaction.

Whatever a session holds, it holds on a lease: the server ends a session that stays silent for longer.
"""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from sqlalchemy import Executable, text
from sqlalchemy.ext.asyncio import AsyncConnection

from a2a_db.db import silence
from a2a_db.db.backend import Backend
from a2a_db.db.table_info import TableInfo

log = logging.getLogger(__name__)
T = TypeVar("T")

# Seconds of silence that the server allows a session with a lock that live traffic needs, and with any other.
SHORT_LEASE = 1
LONG_LEASE = 5
# Seconds of silence that a session allows the server, unless that is seen to be at work.
PATIENCE = 6.0


class Session(ABC):
    # Whether the server is a node of a Galera cluster.
    galera = False

    def __init__(
        self, connection: AsyncConnection, backend: Backend, open_another: Callable[[], Awaitable["Session"]]
    ) -> None:
        self.connection = connection
        self.backend = backend
        self.patience = PATIENCE
        # What the leases are multiplied by, for work that is too slow to keep them.
        self.stretch = 1
        # Whether the last transaction failed after it had lasted for longer than its lease.
        self.overran = False
        self._open_another = open_another
        self._lease_ends = 0.0

    async def close(self) -> None:
        with suppress(Exception):
            await self.release()
        with suppress(Exception):
            await self.connection.close()

    def quote(self, name: str | TableInfo) -> str:
        """A column's or a table's name, for the SQL text that `rows` takes."""
        quoted = self.backend.qualified(name) if isinstance(name, TableInfo) else self.backend.quote(name)
        return quoted.replace(":", "\\:")

    async def rows(self, statement: Executable | str, **parameters: Any) -> Sequence[Any]:
        executable = text(statement) if isinstance(statement, str) else statement
        result = await self.answer(lambda: self.connection.execute(executable, parameters))
        return result.all() if result.returns_rows else ()

    async def value(self, statement: Executable | str, **parameters: Any) -> Any:
        rows = await self.rows(statement, **parameters)
        return rows[0][0] if rows else None

    async def run(self, statement: Executable, rows: Sequence[dict[str, Any]] | None = None) -> int:
        return (await self.answer(lambda: self.connection.execute(statement, rows))).rowcount

    async def raw(self, sql: str, **options: Any) -> Sequence[Any]:
        """Run text exactly as it is: no colon or percent sign in it is a parameter."""
        options["no_parameters"] = True
        result = await self.answer(lambda: self.connection.exec_driver_sql(sql, execution_options=options))
        return result.all() if result.returns_rows else ()

    async def change(self, statements: Sequence[str]) -> None:
        for sql in statements:
            log.debug("%s", sql)
            await self.raw(sql)

    async def packet(self, sql: str) -> Sequence[Any]:
        """Send statements together, outside a transaction, so that the server runs them all without waiting for us."""
        raise NotImplementedError

    async def answer(self, ask: Callable[[], Awaitable[T]]) -> T:
        return await ask()

    @asynccontextmanager
    async def transaction(self, *, snapshot: bool = False) -> AsyncIterator[None]:
        self.overran = False
        try:
            await self.begin(snapshot=snapshot)
            yield
            await self.end(commit=True)
        except BaseException as error:
            self.overran = 0 < self._lease_ends < time.monotonic() and not isinstance(error, silence.SilenceError)
            with suppress(Exception):
                await self.end(commit=False)
            raise

    def lease(self, seconds: int) -> int:
        """Start a lease, and return how many seconds to ask the server for."""
        self._lease_ends = time.monotonic() + seconds * self.stretch
        return seconds * self.stretch

    async def prepare(self) -> None:  # noqa: B027
        """Set up a new session."""

    async def release(self) -> None:  # noqa: B027
        """Undo `prepare`, since the connection may be from the caller's pool."""

    async def dismiss_helpers(self) -> None:  # noqa: B027
        """Close any further connection that this session keeps."""

    def hang_up(self) -> None:  # noqa: B027
        """Drop the connection without a word."""

    @abstractmethod
    async def begin(self, *, snapshot: bool = False) -> None:
        """Start a READ COMMITTED transaction whose lock waits are short. `snapshot` is for PostgreSQL."""

    @abstractmethod
    async def begin_writing(self) -> None:
        """Called in a transaction before it locks or writes a row that live traffic may need."""

    @abstractmethod
    async def end(self, *, commit: bool) -> None: ...

    async def silent_runs(self) -> list[str]:
        """Name the sessions of a2a-db that hold something and have fallen silent, and end those that are overdue."""
        return []
