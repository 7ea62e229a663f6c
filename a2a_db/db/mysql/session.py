"""MySQL: transactions, and writing many rows at once."""

from binascii import b2a_base64
from collections.abc import Sequence
from typing import Any

from a2a_db.db.session import Session, Values
from a2a_db.db.table_info import ColumnInfo, TableInfo


class MySQLSession(Session):
    session_settings = "information_schema_stats_expiry = 0"

    async def prepare(self) -> None:
        await self.raw("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        await self.raw(
            f"SET SESSION innodb_lock_wait_timeout = 1, lock_wait_timeout = 1, {self.session_settings},"
            " sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')"
        )
        self.info["packet"] = int(await self.value("SELECT @@max_allowed_packet"))

    async def release(self) -> None:
        await self.connection.run_sync(lambda connection: connection.detach())

    async def begin(self) -> None:
        await self.raw("START TRANSACTION")

    async def update_rows(self, table: TableInfo, keys: Sequence[str], columns: Sequence[str], rows: Values) -> None:
        quote, names = self.backend.quote, (*keys, *columns)
        value = {name: _decoded(f"v.c{number}", table.columns[name]) for number, name in enumerate(names)}
        matches = " AND ".join(f"t.{quote(name)} = {value[name]}" for name in keys)
        assignments = ", ".join(f"t.{quote(name)} = {value[name]}" for name in columns)
        end = f"STRAIGHT_JOIN {self.backend.qualified(table)} t ON {matches} SET {assignments}"
        await _run_over(self, "UPDATE", rows, end)

    async def insert_rows(self, table: TableInfo, columns: Sequence[str], rows: Values) -> None:
        names = ", ".join(map(self.backend.quote, columns))
        values = ", ".join(_decoded(f"v.c{number}", table.columns[name]) for number, name in enumerate(columns))
        start = f"INSERT INTO {self.backend.qualified(table)} ({names}) SELECT {values} FROM"
        await _run_over(self, start, rows, "")

    def largest_row(self) -> int:
        return int(self.info["packet"]) * 3 // 4 - 8192


async def _run_over(session: Session, start: str, rows: Values, end: str) -> None:
    """Run `start v end`, where `v` is a derived table of the rows, in as many statements as the packet size takes."""
    selects: list[str] = []
    size = 0

    def take_statement() -> str:
        # A row may be megabytes, so its text is not kept while the driver makes its own copies.
        sql = f"{start} (SELECT {' UNION ALL SELECT '.join(selects)}) v {end}"
        selects.clear()
        return sql

    for row in rows:
        selects.append(",".join(f"{_encoded(value)} c{number}" for number, value in enumerate(row)))
        size += len(selects[-1]) + 20
        if len(selects) > 1 and size > session.info["packet"] - 4096:
            left_over = selects.pop()
            await session.raw(take_statement())
            selects.append(left_over)
            size = len(left_over) + 20
    await session.raw(take_statement())


def _encoded(value: Any) -> str:
    """Base64 needs no escaping, which the driver does slowly, and means the same in every SQL mode."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        value = value.encode()
    if isinstance(value, bytes):
        return f"FROM_BASE64('{b2a_base64(value, newline=False).decode()}')"
    return str(int(value)) if isinstance(value, int) else f"'{value:%Y-%m-%d %H:%M:%S.%f}'"


def _decoded(value: str, column: ColumnInfo) -> str:
    if not (column.is_text or column.type == "json"):
        return value
    text = f"CONVERT({value} USING utf8mb4)"
    if column.collation is None:
        return text
    # With the column's own collation, a comparison is legal and uses the index.
    return f"CONVERT({text} USING {column.collation.partition('_')[0]}) COLLATE {column.collation}"
