"""SQLite: what the schema table says."""

import re
from collections.abc import Sequence
from typing import Any

from a2a_db.db.catalog import GUARD, TELLTALE_COLUMNS, UPDATE_GUARD, Catalog, sort_out, text_constant
from a2a_db.db.session import Session
from a2a_db.db.table_info import ColumnInfo, IndexInfo, TableInfo
from a2a_db.errors import UsageError

OWNER_TRIGGER = "a2a_db_owner"


class SQLiteCatalog(Catalog):
    async def tables(
        self, session: Session, schema: str | None, names: Sequence[str]
    ) -> tuple[str | None, dict[str, TableInfo], list[TableInfo]]:
        if schema not in (None, "main"):
            raise UsageError("SQLite has no schemas. Leave out --schema.")
        ordinary = "m.type = 'table' AND m.rootpage > 0"
        found: dict[str, TableInfo] = {}
        for name, column, type_name, default in await session.raw(
            "SELECT m.name, lower(c.name), c.type, c.dflt_value"
            f" FROM sqlite_master m, pragma_table_info(m.name) c WHERE {ordinary}"
        ):
            info = found.setdefault(name, TableInfo(None, name))
            info.columns[column] = ColumnInfo(type_name.lower(), text_constant(default))
        named, others = sort_out(list(found.values()), names, fold=True)
        taken = await session.raw("SELECT name FROM sqlite_master WHERE name LIKE '%owner%'")
        for info in named.values():
            info.taken_names = {name for (name,) in taken}
            await self._add_details(session, info)
        return None, named, [info for info in others if info.columns.keys() & TELLTALE_COLUMNS]

    async def _add_details(self, session: Session, table: TableInfo) -> None:
        indexes: dict[str, list[str]] = {}
        for index, column in await session.rows(
            "SELECT l.name, lower(i.name) FROM pragma_index_list(:name) l, pragma_index_info(l.name) i"
            " WHERE NOT l.partial ORDER BY i.seqno",
            name=table.name,
        ):
            indexes.setdefault(index, []).append(column)
        table.indexes = [IndexInfo(name, tuple(key)) for name, key in indexes.items()]
        objects = await session.rows("SELECT name, sql FROM sqlite_master WHERE tbl_name = :name", name=table.name)
        names = {name for name, _ in objects}
        table.guarded = f"{GUARD}_{table.name}" in names
        lacks_update_guard = "config_data" in table.columns and f"{UPDATE_GUARD}_{table.name}" not in names
        table.guard_outdated = table.guarded and lacks_update_guard
        for name, sql in objects:
            match = name == f"{OWNER_TRIGGER}_{table.name}" and re.search(r"SET owner = ('.*') WHERE", sql)
            if match and "owner" in table.columns:
                table.columns["owner"].default = text_constant(match[1])
            if name == table.name and "WITHOUT ROWID" not in sql.upper():
                ends = (f"(SELECT {end}(rowid) FROM {session.quote(table)})" for end in ("max", "min"))
                table.estimated_rows = await session.value(f"SELECT {' - '.join(ends)} + 1") or 0

    async def sample_keys(self, session: Session, table: TableInfo, key: str, rows: int) -> list[Any]:
        name = session.quote(table)
        found = await session.rows(
            f"WITH RECURSIVE steps(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM steps WHERE n < :rows)"
            f" SELECT DISTINCT (SELECT {session.quote(key)} FROM {name}"
            f" WHERE rowid >= n * (SELECT max(rowid) FROM {name}) / :rows ORDER BY rowid LIMIT 1) FROM steps",
            rows=rows,
        )
        return [value for (value,) in found]
