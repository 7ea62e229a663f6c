"""PostgreSQL: connections and rows. All of it works through PgBouncer in transaction mode."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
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

from a2a_db import urls
from a2a_db.engines.base import Backend, Expression, Trouble, Values
from a2a_db.engines.catalog import TableInfo
from a2a_db.engines.postgresql.catalog import PostgreSQLCatalog
from a2a_db.engines.postgresql.ddl import LOCK_TIMEOUT, PostgreSQLDdl
from a2a_db.errors import UsageError

if TYPE_CHECKING:
    from a2a_db.session import Session

log = logging.getLogger(__name__)

# Options for other clients, which asyncpg would send to the server as settings.
_NOT_OURS = ("pgbouncer", "prepared_statement_cache_size", "statement_cache_size", "keepalives", "gssencmode")
_SSL_MODES = {"true": "require", "1": "require", "false": "disable", "0": "disable"}


class PostgreSQL(Backend):
    title = "PostgreSQL"
    driver = "postgresql+asyncpg"
    backup_command = "pg_dump --format=custom, or a snapshot"
    catalog = PostgreSQLCatalog()
    ddl = PostgreSQLDdl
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
        options = {k: v for k, v in urls.options(url).items() if not k.startswith(_NOT_OURS)}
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

    async def begin(self, session: Session) -> None:
        await session.raw("BEGIN ISOLATION LEVEL READ COMMITTED")
        # If this process freezes with rows locked, the server frees them.
        await session.raw(
            f"SELECT set_config('lock_timeout', '{LOCK_TIMEOUT}', true),"
            " set_config('idle_in_transaction_session_timeout', '60s', true),"
            " set_config('row_security', 'off', true), set_config('jit', 'off', true)"
        )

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

    async def update_rows(
        self, session: Session, table: TableInfo, keys: Sequence[str], columns: Sequence[str], rows: Values
    ) -> None:
        source, values = _unnest(session, table, (*keys, *columns))
        assignments = ", ".join(f"{session.quote(name)} = {values[name]}" for name in columns)
        matches = " AND ".join(f"t.{session.quote(name)} = {values[name]}" for name in keys)
        # Naming the keys once more keeps the planner from scanning the table to hash it.
        first = f"t.{session.quote(keys[0])} = ANY (CAST(:c0 AS text[]))"
        await _run(
            session,
            f"UPDATE {session.quote(table)} t SET {assignments} FROM {source} WHERE {matches} AND {first}",
            rows,
        )

    async def insert_rows(self, session: Session, table: TableInfo, columns: Sequence[str], rows: Values) -> None:
        source, values = _unnest(session, table, columns)
        names = ", ".join(map(session.quote, columns))
        await _run(
            session,
            f"INSERT INTO {session.quote(table)} ({names}) SELECT {', '.join(values.values())} FROM {source}",
            rows,
        )


def _unnest(session: Session, table: TableInfo, columns: Sequence[str]) -> tuple[str, dict[str, str]]:
    """A FROM item over one array per column, and the expression for each column's value."""
    arrays, values = [], {}
    for number, name in enumerate(columns):
        info = table.columns[name]
        values[name], sent_as = f"v.c{number}", "text"
        if info.type.startswith("json"):
            values[name], sent_as = f"CAST(convert_from(v.c{number}, 'UTF8') AS {info.type})", "bytea"
        elif info.is_time:
            sent_as = "timestamp"
        elif info.type in ("bytea", "integer", "boolean"):
            sent_as = info.type
        arrays.append(f"CAST(:c{number} AS {sent_as}[])")
    aliases = ", ".join(f"c{number}" for number in range(len(columns)))
    return f"unnest({', '.join(arrays)}) AS v({aliases})", values


async def _run(session: Session, sql: str, rows: Values) -> None:
    arrays = {f"c{number}": list(values) for number, values in enumerate(zip(*rows, strict=True))}
    await session.rows(sql, **arrays)
