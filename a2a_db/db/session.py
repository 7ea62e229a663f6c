"""One connection. It is in autocommit, and the engine's subclass spells out each transaction."""

import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from sqlalchemy import Executable, text
from sqlalchemy.ext.asyncio import AsyncConnection

from a2a_db.db.backend import Backend
from a2a_db.db.table_info import TableInfo

log = logging.getLogger(__name__)


Values = Sequence[Sequence[Any]]


class Session(ABC):
    def __init__(self, connection: AsyncConnection, backend: Backend) -> None:
        self.connection = connection
        self.backend = backend
        # The engine's own notes on this connection.
        self.info: dict[str, Any] = {}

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
        result = await self.connection.execute(text(statement) if isinstance(statement, str) else statement, parameters)
        return result.all() if result.returns_rows else ()

    async def value(self, statement: Executable | str, **parameters: Any) -> Any:
        rows = await self.rows(statement, **parameters)
        return rows[0][0] if rows else None

    async def run(self, statement: Executable, rows: Sequence[dict[str, Any]] | None = None) -> int:
        return (await self.connection.execute(statement, rows)).rowcount

    async def raw(self, sql: str) -> Sequence[Any]:
        """Run text exactly as it is: no colon or percent sign in it is a parameter."""
        result = await self.connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
        return result.all() if result.returns_rows else ()

    async def change(self, statements: Sequence[str]) -> None:
        for sql in statements:
            log.debug("%s", sql)
            await self.raw(sql)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        try:
            await self.begin()
            yield
            await self.end(commit=True)
        except BaseException:
            with suppress(Exception):
                await self.end(commit=False)
            raise

    async def prepare(self) -> None:  # noqa: B027
        """Set up a new self."""

    async def release(self) -> None:  # noqa: B027
        """Undo `prepare`, since the connection may be from the caller's pool."""

    @abstractmethod
    async def begin(self) -> None:
        """Start a READ COMMITTED transaction whose lock waits are short."""

    async def begin_writing(self) -> None:  # noqa: B027
        """Called in a transaction before its first write."""

    async def end(self, *, commit: bool) -> None:
        await self.raw("COMMIT" if commit else "ROLLBACK")

    @abstractmethod
    async def update_rows(self, table: TableInfo, keys: Sequence[str], columns: Sequence[str], rows: Values) -> None:
        """Update many rows. Each holds its `keys`, then its `columns`; JSON is given as bytes."""

    @abstractmethod
    async def insert_rows(self, table: TableInfo, columns: Sequence[str], rows: Values) -> None:
        """Insert many rows, with values as in `update_rows`."""

    def largest_row(self) -> int:
        """How many bytes of content one written row may have."""
        return 2**30
