"""Statements that are compiled once, and run on the store's engine without the ORM."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.util import await_only, greenlet_spawn

from a2a_db.conversions.drivers import DRIVERS, Driver
from a2a_db.db.registry import backend_for

T = TypeVar("T")
Build = Callable[..., Executable]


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


class Link:
    """A connection from the store's pool, for the length of one call."""

    __slots__ = ("_driver", "_prepared", "backend", "connection", "is_idle")

    def __init__(self, connection: Connection, driver: Driver | None, prepared: dict[Hashable, Prepared]) -> None:
        self.connection, self._driver, self._prepared = connection, driver, prepared
        self.backend = backend_for(connection.dialect)
        # Whether it is certain that no transaction is open.
        self.is_idle = False

    def read(self, values: dict[str, Any], build: Build, *variant: Hashable) -> Sequence[Any]:
        """Run `build(backend, *variant)`, which is compiled on first use."""
        sql, parameters = self._statement(values, build, variant)
        if self._driver is None:
            return self.connection.exec_driver_sql(sql, parameters).all()
        rows: Sequence[Any] = self._directly(self._driver.read, sql, parameters)
        self.is_idle = not self._driver.read_begins
        return rows

    def write(self, values: dict[str, Any], build: Build, *variant: Hashable) -> int:
        """The same, and commit. Return how many rows the statement found."""
        sql, parameters = self._statement(values, build, variant)
        if self._driver is None:
            found = self.connection.exec_driver_sql(sql, parameters).rowcount
            self.connection.commit()
        else:
            found = self._directly(self._driver.write, sql, parameters)
        self.is_idle = True
        return found

    def _statement(self, values: dict[str, Any], build: Build, variant: tuple[Hashable, ...]) -> tuple[str, Any]:
        if (prepared := self._prepared.get((build, variant))) is None:
            prepared = self._prepared[build, variant] = Prepared(self.connection, build(self.backend, *variant))
        return prepared.sql, prepared.parameters(values)

    def _directly(self, run: Callable[..., Any], sql: str, parameters: Any) -> Any:
        pooled: Any = self.connection.connection
        self.is_idle = False
        try:
            try:
                return await_only(run(pooled.driver_connection, sql, parameters))
            except Exception as error:
                # SQLAlchemy's adapter turns the driver's own errors into those of the DB-API.
                if translate := getattr(pooled.dbapi_connection, "_handle_exception", None):
                    translate(error)
                raise
        except BaseException as error:
            # This raises what SQLAlchemy would, and discards a connection that was lost or interrupted.
            self.connection._handle_dbapi_exception(error, sql, None, None, None)


class Runner:
    """Runs one store's statements."""

    def __init__(self) -> None:
        self._prepared: dict[Hashable, Prepared] = {}
        self._is_direct: bool | None = None

    async def call(self, engine: AsyncEngine, work: Callable[..., T], *arguments: Any) -> T:
        """Run `work(link, *arguments)` in one greenlet, where `async with` would take three."""
        return await greenlet_spawn(self._connected, engine, work, arguments)

    def _connected(self, engine: AsyncEngine, work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        with engine.sync_engine.connect() as connection:
            if self._is_direct is None:
                self._is_direct = not _is_behind_a_pooler(connection)
            pooled: Any = connection.connection
            # A listener for new connections may have left a transaction open, which only SQLAlchemy can end.
            is_direct = self._is_direct and not getattr(pooled.driver_connection, "is_in_transaction", bool)()
            link = Link(connection, DRIVERS[connection.dialect.driver] if is_direct else None, self._prepared)
            result = work(link, *arguments)
            if link.is_idle and not connection.in_transaction():
                # Spares the ROLLBACK that the pool sends for a connection whose state it does not know.
                pooled._close_special(transaction_reset=True)
                connection._dbapi_connection = None
            return result


def _is_behind_a_pooler(connection: Connection) -> bool:
    """Outside a transaction, PgBouncer may run a statement on another server connection than the one that prepared it.

    A pooler shows itself by making up the process id that it gives its client.
    """
    if connection.dialect.name != "postgresql":
        return False
    driver: Any = connection.connection.driver_connection
    pooled: bool = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar() != driver.get_server_pid()
    connection.rollback()
    return pooled
