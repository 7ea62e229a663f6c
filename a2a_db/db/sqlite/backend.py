"""SQLite: connections, types and errors."""

import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    DateTime,
    LargeBinary,
    NullPool,
    case,
    cast,
    func,
    literal_column,
)
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from a2a_db.db.backend import Backend, Expression
from a2a_db.db.trouble import Trouble
from a2a_db.errors import UnreachableError, UsageError


class SQLite(Backend):
    name = "sqlite"
    title = "SQLite"
    driver = "sqlite+aiosqlite"
    backup_command = 'sqlite3 FILE ".backup COPY"'
    # Outside WAL mode a reader keeps the writer from committing.
    scan_rows = 5_000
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

    def now(self) -> Expression:
        return func.strftime("%Y-%m-%d %H:%M:%f000", "now", type_=DateTime)

    def json_text(self, column: Expression) -> Expression:
        return cast(column, LargeBinary)

    def json_field(self, column: Expression, key: str) -> Expression:
        return case((func.json_valid(column), func.json_extract(column, literal_column(f"'$.{key}'"))))

    def json_size(self, column: Expression) -> Expression:
        return func.length(cast(column, LargeBinary))


def _path(url: URL) -> Path:
    name = url.database or ""
    return Path(name.removeprefix("file:") if "uri" in url.query else name).absolute()
