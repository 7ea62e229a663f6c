"""Statements that are compiled once, and run on the store's engine without the ORM."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from sqlalchemy import Connection, CursorResult, Executable
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.util import greenlet_spawn

from a2a_db.db.registry import backend_for

T = TypeVar("T")


class Prepared:
    def __init__(self, connection: Connection, statement: Any) -> None:
        dialect = connection.dialect
        compiled = statement.compile(dialect=dialect)
        self.sql = str(compiled)
        self._constants = compiled.params
        self._order = compiled.positiontup if compiled.positional else None
        processors = {
            name: compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect) for name in self._constants
        }
        self._processors = [(name, process) for name, process in processors.items() if process]

    def parameters(self, values: dict[str, Any]) -> Any:
        values = {**self._constants, **values}
        for name, process in self._processors:
            values[name] = process(values[name])
        return values if self._order is None else tuple([values[name] for name in self._order])


class Runner:
    """Runs one store's statements."""

    def __init__(self) -> None:
        self._prepared: dict[Hashable, Prepared] = {}
        self._autocommit: bool | None = None

    async def call(self, engine: AsyncEngine, work: Callable[..., T], *arguments: Any) -> T:
        """Run `work(connection, *arguments)` in one greenlet, where `async with` would take three."""
        return await greenlet_spawn(self._connected, engine, work, arguments)

    def execute(
        self, connection: Connection, values: dict[str, Any], build: Callable[..., Executable], *variant: Hashable
    ) -> CursorResult[Any]:
        """Run `build(backend, *variant)`, which is built on first use, when the dialect knows its server."""
        if (prepared := self._prepared.get((build, variant))) is None:
            statement = build(backend_for(connection.dialect), *variant)
            prepared = self._prepared[build, variant] = Prepared(connection, statement)
        return connection.exec_driver_sql(prepared.sql, prepared.parameters(values))

    def _connected(self, engine: AsyncEngine, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        with engine.sync_engine.connect() as connection:
            if self._autocommit is None:
                self._autocommit = _is_straight_to_postgresql(connection)
            if not self._autocommit:
                return work(connection, *arguments)
            # Saves the round trips of BEGIN and COMMIT. We write at most one statement, which is atomic by itself.
            driver: Any = connection.connection.dbapi_connection
            driver.autocommit = True
            try:
                return work(connection, *arguments)
            finally:
                driver.autocommit = False


def _is_straight_to_postgresql(connection: Connection) -> bool:
    """Outside a transaction, a pooler may run a statement on another server connection than the one that prepared it.

    A pooler shows itself by making up the process id that it gives its client.
    """
    if connection.dialect.name != "postgresql":
        return False
    driver: Any = connection.connection.driver_connection
    direct: bool = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar() == driver.get_server_pid()
    connection.rollback()
    return direct
