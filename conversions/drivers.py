"""One statement on a driver's own connection. SQLAlchemy's cursor and result cost as much as a short query does."""

from abc import ABC, abstractmethod
from typing import Any


class Driver(ABC):
    # Whether a read leaves a transaction open. A write never does.
    read_begins = False

    @abstractmethod
    async def read(self, connection: Any, sql: str, parameters: Any) -> Any:
        """Return the rows."""

    @abstractmethod
    async def write(self, connection: Any, sql: str, parameters: Any) -> int:
        """Commit, and return how many rows the statement found."""


class _Asyncpg(Driver):
    """Outside a transaction a statement commits by itself, which saves the trips for BEGIN and COMMIT."""

    async def read(self, connection: Any, sql: str, parameters: Any) -> Any:
        return await connection.fetch(sql, *parameters)

    async def write(self, connection: Any, sql: str, parameters: Any) -> int:
        return int((await connection.execute(sql, *parameters)).rpartition(" ")[2])


class _Aiomysql(Driver):
    read_begins = True

    async def read(self, connection: Any, sql: str, parameters: Any) -> Any:
        cursor = await _cursor(connection)
        await cursor.execute(sql, parameters)
        return await cursor.fetchall()

    async def write(self, connection: Any, sql: str, parameters: Any) -> int:
        found: int = await (await _cursor(connection)).execute(sql, parameters)
        await connection.commit()
        return found


def _cursor(connection: Any) -> Any:
    """A plain one, whatever class the application has made the default."""
    from aiomysql import Cursor

    return connection.cursor(Cursor)


class _Aiosqlite(Driver):
    """Each await is a trip to the connection's thread."""

    async def read(self, connection: Any, sql: str, parameters: Any) -> Any:
        return await connection.execute_fetchall(sql, parameters)

    async def write(self, connection: Any, sql: str, parameters: Any) -> int:
        found: int = (await connection.execute(sql, parameters)).rowcount
        await connection.commit()
        return found


DRIVERS = {"asyncpg": _Asyncpg(), "aiomysql": _Aiomysql(), "aiosqlite": _Aiosqlite()}
