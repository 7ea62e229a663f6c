"""SQLite: connections and rows."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    URL,
    ColumnElement,
    DateTime,
    LargeBinary,
    NullPool,
    Table,
    case,
    cast,
    func,
    literal_column,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlalchemy.sql.dml import Insert

from a2a_db.engines.base import Backend, Expression, Trouble, Values
from a2a_db.engines.catalog import TableInfo
from a2a_db.engines.sqlite.catalog import SQLiteCatalog
from a2a_db.engines.sqlite.ddl import SQLiteDdl
from a2a_db.errors import UnreachableError, UsageError

if TYPE_CHECKING:
    from a2a_db.session import Session


class SQLite(Backend):
    title = "SQLite"
    driver = "sqlite+aiosqlite"
    backup_command = 'sqlite3 FILE ".backup COPY"'
    catalog = SQLiteCatalog()
    ddl = SQLiteDdl
    # Outside WAL mode a reader keeps the writer from committing.
    scan_rows = 5_000
    # A waiting client tries at least every 25 ms for its first 128 ms, so it meets the pause after such a hold.
    lock_hold = 0.09
    writer_pause = 0.05
    troubles = {  # noqa: RUF012
        "is locked": Trouble.BUSY,
        "no such column": Trouble.NOT_EXPANDED,
        "has no column": Trouble.NOT_EXPANDED,
        "no such table": Trouble.NOT_EXPANDED,
    }

    def create_engine(self, url: URL, *, create: bool) -> AsyncEngine:
        if url.host or url.database in (None, "", ":memory:"):
            raise UsageError("The SQLite URL names no file. Write sqlite:///relative.db or sqlite:////absolute.db.")
        if not create and not _path(url).is_file():
            raise UnreachableError(f"There is no SQLite file at {_path(url)}. Check the database URL.")
        return create_async_engine(
            url.set(drivername=self.driver),
            poolclass=NullPool,
            hide_parameters=True,
            # Each length of a list of keys is another statement, and a large one.
            connect_args={"cached_statements": 16},
        )

    def address(self, url: URL) -> str:
        return f"SQLite at {_path(url)}"

    def error_code(self, error: BaseException) -> Any:
        # Result codes reach Python only from 3.11.
        phrases = self.troubles if isinstance(error, sqlite3.Error) else ()
        return next((phrase for phrase in phrases if phrase in str(error)), None)

    def error_text(self, error: BaseException) -> str:
        return super().error_text(error).partition(" with text '")[0]

    async def prepare(self, session: Session) -> None:
        # While a commit waits for readers to finish, new readers wait for it.
        session.info["busy_timeout"] = await session.value("PRAGMA busy_timeout")
        await session.raw("PRAGMA busy_timeout = 100")

    async def release(self, session: Session) -> None:
        await session.raw(f"PRAGMA busy_timeout = {session.info['busy_timeout']}")

    async def begin(self, session: Session) -> None:
        """Reads run outside a transaction, so that they hold no lock between statements."""

    async def begin_writing(self, session: Session) -> None:
        if not session.info.get("writing"):
            await session.raw("BEGIN IMMEDIATE")
            session.info["writing"] = True

    async def end(self, session: Session, *, commit: bool) -> None:
        if session.info.get("writing"):
            session.info["writing"] = commit
            await super().end(session, commit=commit)
            session.info["writing"] = False

    def now(self) -> Expression:
        return func.strftime("%Y-%m-%d %H:%M:%f000", "now", type_=DateTime)

    def json_text(self, column: Expression) -> Expression:
        return cast(column, LargeBinary)

    def json_field(self, column: Expression, key: str) -> Expression:
        return case((func.json_valid(column), func.json_extract(column, literal_column(f"'$.{key}'"))))

    def json_size(self, column: Expression) -> Expression:
        return func.length(cast(column, LargeBinary))

    def upsert(self, table: Table, values: dict[str, Any], allowed: ColumnElement[bool]) -> Insert:
        insert = sqlite.insert(table).values(values)
        replaced = {name: insert.excluded[name] for name in self.replaced_columns(table, values)}
        return insert.on_conflict_do_update(index_elements=table.primary_key, set_=replaced, where=allowed)

    async def update_rows(
        self, session: Session, table: TableInfo, keys: Sequence[str], columns: Sequence[str], rows: Values
    ) -> None:
        ddl, values = self.ddl(self), _placeholders(table, (*keys, *columns))
        assignments = ", ".join(f"{ddl.quote(name)} = {values[name]}" for name in columns)
        matches = " AND ".join(f"{ddl.quote(name)} = {values[name]}" for name in keys)
        await _run(session, f"UPDATE {ddl.name(table)} SET {assignments} WHERE {matches}", rows)

    async def insert_rows(self, session: Session, table: TableInfo, columns: Sequence[str], rows: Values) -> None:
        ddl, values = self.ddl(self), ", ".join(_placeholders(table, columns).values())
        await _run(session, f"INSERT INTO {ddl.name(table)} ({ddl.column_list(columns)}) VALUES ({values})", rows)


def _path(url: URL) -> Path:
    name = url.database or ""
    return Path(name.removeprefix("file:") if "uri" in url.query else name).absolute()


def _placeholders(table: TableInfo, columns: Sequence[str]) -> dict[str, str]:
    return {
        name: f"CAST(?{number} AS TEXT)" if table.columns[name].type in ("json", "text") else f"?{number}"
        for number, name in enumerate(columns, 1)
    }


async def _run(session: Session, sql: str, rows: Values) -> None:
    # Times are compared as text, so they are spelled exactly as SQLAlchemy does.
    spelled = [tuple(v.isoformat(" ", "microseconds") if type(v) is datetime else v for v in row) for row in rows]
    await session.connection.exec_driver_sql(sql, spelled)
