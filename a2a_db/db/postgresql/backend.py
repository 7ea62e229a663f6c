"""PostgreSQL: connections, types and errors. All of it works through PgBouncer in transaction mode."""

import logging
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from asyncpg import InternalClientError
from sqlalchemy import (
    JSON,
    URL,
    ColumnElement,
    DateTime,
    NullPool,
    Table,
    Text,
    any_,
    cast,
    func,
    literal,
    literal_column,
)
from sqlalchemy.dialects import postgresql
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlalchemy.sql.dml import Insert

from a2a_db.db import urls
from a2a_db.db.backend import Backend, Expression
from a2a_db.db.trouble import Trouble
from a2a_db.errors import UsageError

log = logging.getLogger(__name__)

# Options for other clients, which asyncpg would send to the server as settings.
_NOT_OURS = ("pgbouncer", "prepared_statement_cache_size", "statement_cache_size", "keepalives", "gssencmode")
_SSL_MODES = {"true": "require", "1": "require", "false": "disable", "0": "disable"}


class PostgreSQL(Backend):
    name = "postgresql"
    title = "PostgreSQL"
    driver = "postgresql+asyncpg"
    backup_command = "pg_dump --format=custom, or a snapshot"
    free_autocommit = True
    # PgBouncer has sent the execution to another server connection than the one that prepared it.
    needs_transaction_code = "26000"
    troubles = {  # noqa: RUF012
        # The last four mean that someone else has just created the same thing.
        **dict.fromkeys(("55P03", "40P01", "40001", "42P07", "42701", "42710", "23505"), Trouble.BUSY),
        **dict.fromkeys(("57P01", "57P02", "57P03", "25P03", "53300"), Trouble.DISCONNECTED),
        **dict.fromkeys(("08000", "08001", "08003", "08004", "08006", "08P01"), Trouble.DISCONNECTED),
        **dict.fromkeys(("42703", "42P01"), Trouble.NOT_EXPANDED),
        "42501": Trouble.DENIED,
    }

    def create_engine(self, url: URL, *, create: bool) -> AsyncEngine:
        options = {k: v for k, v in urls.query(url).items() if not k.startswith(_NOT_OURS)}
        if mode := options.pop("ssl", None) or options.pop("ssl-mode", None):
            options.setdefault("sslmode", _SSL_MODES.get(mode.lower(), mode.lower()))
        if options.pop("channel_binding", None) == "require":
            log.warning("The driver cannot honour channel_binding; sslmode=verify-full gives the same protection.")
        timeout = options.pop("connect_timeout", "10")
        if not timeout.isdecimal():
            raise UsageError("connect_timeout in the database URL must be a whole number of seconds.")
        options.setdefault("application_name", "a2a-db")
        place = {name: url.query[name] for name in ("host", "port") if options.pop(name, None)}
        return create_async_engine(
            url.set(drivername=self.driver, query=place),
            poolclass=NullPool,
            hide_parameters=True,
            connect_args={
                # asyncpg understands libpq's options, but only inside a DSN.
                "dsn": f"postgresql://?{urlencode(options)}",
                "timeout": int(timeout) or None,
                # Behind a pooler, a statement that has a name is not there on the next server connection.
                "statement_cache_size": 0,
                "prepared_statement_cache_size": 0,
                "prepared_statement_name_func": str,
            },
        )

    def error_code(self, error: BaseException) -> Any:
        # asyncpg has no code for a session that the server ended between two statements.
        lost = isinstance(error.__cause__ or error, InternalClientError) or "connection is closed" in str(error)
        return getattr(error, "sqlstate", None) or ("08006" if lost else None)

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

    def row_version(self) -> Expression | None:
        return literal_column("xmin")

    def upsert(self, table: Table, values: dict[str, Any], allowed: ColumnElement[bool]) -> Insert:
        insert = postgresql.insert(table).values(values)
        replaced = {name: insert.excluded[name] for name in self.replaced_columns(table, values)}
        return insert.on_conflict_do_update(index_elements=table.primary_key, set_=replaced, where=allowed)
