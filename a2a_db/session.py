"""One connection. It is in autocommit, and the engine's backend spells out each transaction."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from sqlalchemy import Executable, text
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from a2a_db.engines import backend_for
from a2a_db.engines.catalog import TableInfo

log = logging.getLogger(__name__)


class Session:
    def __init__(self, connection: AsyncConnection) -> None:
        self.connection = connection
        self.backend = backend_for(connection.dialect)
        # The backend's own notes on this connection.
        self.info: dict[str, Any] = {}

    @classmethod
    async def open(cls, engine: AsyncEngine) -> "Session":
        session = cls(await engine.connect())
        try:
            await session.connection.execution_options(isolation_level="AUTOCOMMIT")
            await session.backend.prepare(session)
        except BaseException:
            await session.close()
            raise
        return session

    async def close(self) -> None:
        with suppress(Exception):
            await self.backend.release(self)
        with suppress(Exception):
            await self.connection.close()

    def quote(self, name: str | TableInfo) -> str:
        """A column's or a table's name, for the SQL text that `rows` takes."""
        if isinstance(name, TableInfo):
            return ".".join(self.quote(part) for part in (name.schema, name.name) if part)
        return self.backend.plain_dialect.identifier_preparer.quote(name).replace(":", "\\:")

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
            await self.backend.begin(self)
            yield
            await self.backend.end(self, commit=True)
        except BaseException:
            with suppress(Exception):
                await self.backend.end(self, commit=False)
            raise

    async def begin_writing(self) -> None:
        await self.backend.begin_writing(self)
