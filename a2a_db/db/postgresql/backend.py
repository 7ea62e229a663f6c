"""PostgreSQL: connections, types and errors. All of it works through PgBouncer in transaction mode."""

from collections.abc import Sequence
from typing import Any

from asyncpg import InternalClientError, TargetServerAttributeNotMatched
from sqlalchemy import (
    JSON,
    URL,
    ColumnElement,
    DateTime,
    Text,
    any_,
    cast,
    func,
    literal,
    literal_column,
)
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.asyncio import AsyncEngine

from a2a_db.db.backend import Backend, Expression
from a2a_db.db.postgresql import codes, connector


class PostgreSQL(Backend):
    name = "postgresql"
    title = "PostgreSQL"
    driver = "postgresql+asyncpg"
    backup_command = "pg_dump --format=custom, or a snapshot"
    # PgBouncer has sent the execution to another server connection than the one that prepared it.
    needs_transaction_code = codes.NO_SUCH_STATEMENT
    troubles = codes.TROUBLES

    def create_engine(self, url: URL, *, create: bool) -> AsyncEngine:
        return connector.create_engine(url, self.driver)

    def error_code(self, error: BaseException) -> Any:
        # asyncpg has no code for a session that the server ended between two statements.
        lost = isinstance(error.__cause__ or error, InternalClientError | TargetServerAttributeNotMatched)
        lost |= "connection is closed" in str(error)
        return getattr(error, "sqlstate", None) or (codes.CONNECTION_LOST if lost else None)

    def error_text(self, error: BaseException) -> str:
        return super().error_text(error.__cause__ or error)

    def among(self, column: Expression, values: Sequence[str]) -> ColumnElement[bool]:
        return column == any_(literal(list(values), postgresql.ARRAY(Text)))

    def now(self) -> Expression:
        return literal_column("(clock_timestamp() AT TIME ZONE 'UTC')", DateTime)

    def json_text(self, column: Expression) -> Expression:
        return cast(column, Text)

    def json_value(self, text: Expression) -> Expression:
        return cast(text, JSON)

    def json_field(self, column: Expression, key: str) -> Expression:
        # `->>` fails on \u0000 or a lone surrogate under any key, so no \u escape may reach it.
        harmless = func.replace(cast(column, Text), literal("\\u", Text), literal("\\/", Text))
        return cast(harmless, JSON).op("->>", return_type=Text)(literal_column(f"'{key}'"))

    def json_size(self, column: Expression) -> Expression:
        return func.octet_length(cast(column, Text))

    def json_fingerprint(self, column: Expression) -> Expression:
        return func.pg_column_size(column)
