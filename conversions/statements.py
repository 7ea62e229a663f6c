"""Statements that are compiled once and run in one trip, without the ORM."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable
from sqlalchemy.exc import DBAPIError, StatementError
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.util import greenlet_spawn

from a2a_db.db.backend import Backend
from a2a_db.db.registry import backend_for
from a2a_db.db.trouble import Trouble
from a2a_db.errors import A2ADBError

T = TypeVar("T")


class Prepared:
    """SQLAlchemy 2.0 would compile an upsert anew for every execution."""

    def __init__(self, connection: Connection, statement: Any) -> None:
        dialect, schemas = connection.dialect, connection.get_execution_options().get("schema_translate_map")
        compiled = statement.compile(
            dialect=dialect, schema_translate_map=schemas, render_schema_translate=bool(schemas)
        )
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
    """Runs one store's statements on the application's engine."""

    def __init__(self, engine: AsyncEngine, table_name: str) -> None:
        self.table_name = table_name
        self._engine = engine.sync_engine
        # Saves the round trips of BEGIN and COMMIT. Each of our statements is atomic by itself.
        self._autocommit = None
        if self.backend.free_autocommit:
            self._autocommit = self._engine.execution_options(isolation_level="AUTOCOMMIT")
        self._prepared: dict[Callable[..., Executable], Prepared] = {}

    @property
    def backend(self) -> Backend:
        return backend_for(self._engine.dialect)

    async def call(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run `work(connection, *arguments)` in one greenlet, where `async with` would take three."""
        try:
            return await greenlet_spawn(self._connected, work, *arguments)
        except StatementError as error:
            # The parameters are the task, and the server's full message may quote it.
            error.hide_parameters = True
            error.args, error.__cause__ = (self.backend.error_text(error.orig or error),), None
            if self.backend.trouble(error) is Trouble.NOT_EXPANDED:
                raise A2ADBError(
                    f"The table {self.table_name} is not ready for a2a-sdk 1.x. Run `a2a-db` on this database first."
                ) from error
            raise

    async def read(self, build: Callable[..., Executable], values: dict[str, Any]) -> Sequence[Any]:
        return await self.call(self._read, build, values)

    async def write(self, build: Callable[..., Executable], values: dict[str, Any]) -> Any:
        return await self.call(self._write, build, values)

    def _connected(self, work: Callable[..., T], *arguments: Any) -> T:
        if self._autocommit:
            try:
                with self._autocommit.connect() as connection:
                    return work(connection, *arguments)
            except DBAPIError as error:
                if not error.orig or self.backend.error_code(error.orig) != self.backend.needs_transaction_code:
                    raise
                self._autocommit = None
        with self._engine.connect() as connection:
            return work(connection, *arguments)

    def _read(self, connection: Connection, build: Callable[..., Executable], values: dict[str, Any]) -> Sequence[Any]:
        return self._execute(connection, build, values).all()  # type: ignore[no-any-return]

    def _write(self, connection: Connection, build: Callable[..., Executable], values: dict[str, Any]) -> Any:
        result = self._execute(connection, build, values)
        connection.commit()
        return result

    def _execute(self, connection: Connection, build: Callable[..., Executable], values: dict[str, Any]) -> Any:
        # Built on first use, when the dialect knows which server it has.
        if (prepared := self._prepared.get(build)) is None:
            prepared = self._prepared[build] = Prepared(connection, build(backend_for(connection.dialect)))
        return connection.exec_driver_sql(prepared.sql, prepared.parameters(values))
