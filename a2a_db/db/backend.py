"""How to connect to an engine, and how it spells types, expressions and errors. Nothing here runs a statement."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import URL, ColumnElement, DateTime, Dialect, LargeBinary, String, Table
from sqlalchemy.exc import PendingRollbackError
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.types import TypeEngine

from a2a_db.db.table_info import TableInfo
from a2a_db.db.trouble import Trouble
from a2a_db.declarations import ExactString

Expression = ColumnElement[Any]
# The pending rollback is SQLAlchemy's answer on a connection that it already knows to be lost.
_LOST = (OSError, asyncio.TimeoutError, PendingRollbackError)


class Backend(ABC):
    # The engine's package.
    name: str
    title: str
    driver: str
    backup_command: str
    troubles: Mapping[Any, Trouble]

    # Rows that one read-only statement may cover.
    scan_rows = 100_000
    # Seconds to leave the database alone between batches. Above zero, it has one writer at a time.
    writer_pause = 0.0
    # Whether a JSON value that is too large to send arrives empty.
    blanks_large_json = False
    # The code by which a connection pooler shows that it needs a transaction around each statement.
    needs_transaction_code: str | None = None

    # Connections

    @abstractmethod
    def create_engine(self, url: URL, *, create: bool) -> AsyncEngine:
        """Make an engine from a URL as people write it for any client. `create` allows a new file."""

    @cached_property
    def plain_dialect(self) -> Dialect:
        """A dialect that spells statements as a person would type them, with no doubled percent signs."""
        dialect: Callable[..., Dialect] = URL.create(self.driver).get_dialect()
        return dialect(paramstyle="named")

    def quote(self, name: str) -> str:
        return self.plain_dialect.identifier_preparer.quote(name)

    def qualified(self, table: TableInfo | Table, name: str | None = None) -> str:
        """The quoted name of a table, or of another object in its schema."""
        return ".".join(self.quote(part) for part in (table.schema, name or table.name) if part)

    def address(self, url: URL) -> str:
        place = f"{url.host or 'localhost'}{f':{url.port}' if url.port else ''}"
        return f"{self.title} at {place}/{url.database or ''}"

    @abstractmethod
    def error_code(self, error: BaseException) -> Any:
        """The key into `troubles` for a driver's exception."""

    def error_text(self, error: BaseException) -> str:
        """The server's message, without the further lines that may quote a row."""
        return str(error).partition("\n")[0]

    def trouble(self, error: BaseException) -> Trouble | None:
        if getattr(error, "connection_invalidated", False) or isinstance(error, _LOST):
            return Trouble.DISCONNECTED
        return self.troubles.get(self.error_code(getattr(error, "orig", None) or error))

    # Types and expressions

    def spelled(self, declared: TypeEngine[Any]) -> TypeEngine[Any]:
        """The type for a column of a revision."""
        if isinstance(declared, ExactString):
            return self.exact_string(declared.length or 0)
        return self.precise_datetime() if isinstance(declared, DateTime) else declared

    def exact_string(self, length: int) -> TypeEngine[str]:
        return String(length)

    def precise_datetime(self) -> TypeEngine[Any]:
        return DateTime()

    def long_binary(self) -> TypeEngine[bytes]:
        return LargeBinary()

    def exact(self, text: Expression) -> Expression:
        """A form of a text that compares and groups exactly, whatever its collation."""
        return text

    def same_text(self, column: Expression, value: Expression) -> ColumnElement[bool]:
        return self.exact(column) == self.exact(value)

    def among(self, column: Expression, values: Sequence[str]) -> ColumnElement[bool]:
        return column.in_(values)

    @abstractmethod
    def now(self) -> Expression:
        """The server's clock, as naive UTC."""

    @abstractmethod
    def json_text(self, column: Expression) -> Expression:
        """A JSON column, unparsed, in the form that is cheapest to fetch."""

    def json_parameter(self, text: bytes) -> str:
        """JSON text in the form that is cheapest to send. `json_value` takes it."""
        return text.decode()

    def json_value(self, text: Expression) -> Expression:
        """A `json_parameter` as a value for a JSON column."""
        return text

    @abstractmethod
    def json_field(self, column: Expression, key: str) -> Expression:
        """The text under a top-level key, without failing on any content."""

    @abstractmethod
    def json_size(self, column: Expression) -> Expression:
        """About how many bytes fetching a JSON column takes."""

    def json_fingerprint(self, column: Expression) -> Expression:
        """A cheap value that changes when a JSON column grows or shrinks."""
        return self.json_size(column)
