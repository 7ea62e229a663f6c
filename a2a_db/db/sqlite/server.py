"""SQLite: the file, and what depends on a table."""

import os
from collections.abc import Sequence
from pathlib import Path

from a2a_db.db.attachments import uses
from a2a_db.db.server import Obstacle, Server
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo


class SQLiteServer(Server):
    async def read_only(self, session: Session) -> str | None:
        query = session.connection.engine.url.query
        if "uri" in query and (query.get("mode") == "ro" or query.get("immutable") in ("1", "true")):
            return "the URL opens it so"
        file = await session.value("SELECT file FROM pragma_database_list WHERE name = 'main'")
        # The journal is made beside the file.
        closed = [path for path in (Path(file), Path(file).parent) if file and not os.access(path, os.W_OK)]
        return f"this user may not write {closed[0]}" if closed else None

    async def unfit_setting(self, session: Session) -> Obstacle | None:
        if (encoding := await session.value("PRAGMA encoding")) == "UTF-8":
            return None
        return Obstacle(
            f"The file's text is in {encoding}, and a2a-db reads only UTF-8.",
            "With the agent stopped, make a copy in UTF-8 (sqlite3 OLD .dump | sqlite3 NEW), and use that.",
        )

    def unfit_table(self, table: TableInfo, key: Sequence[str]) -> Obstacle | None:
        """A column holds text whatever its type is called."""
        return None

    async def dependents(self, session: Session, table: TableInfo, columns: Sequence[str] | None) -> list[str]:
        rows = await session.raw("SELECT type, name, tbl_name, sql FROM sqlite_master WHERE type <> 'table'")
        # The owner's indexes are dropped first, and whatever is on a table goes with it.
        owners = {index.name for index in table.indexes if index.columns in (("owner",), ("owner", "last_updated"))}
        return [
            f"{kind} {name}"
            for kind, name, home, sql in rows
            if uses(sql, table.name, columns)
            and not (name in owners or name.startswith("a2a_db_") or (columns is None and home == table.name))
        ]
