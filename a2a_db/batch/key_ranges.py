"""Cutting a table into even ranges of its first key column, for ids of any shape."""

from collections.abc import AsyncIterator
from typing import Any

from sqlalchemy import ColumnElement, and_, func, select, true

from a2a_db.db.database import Database
from a2a_db.db.table_info import TableInfo

# Keys above the first and up to the second. None leaves that side open.
Bounds = tuple[str | None, str | None]


def key_of(table: TableInfo) -> ColumnElement[Any]:
    return table.sql.c["task_id" if "task_id" in table.columns and "config_id" in table.columns else "id"]


def within(table: TableInfo, bounds: Bounds) -> ColumnElement[bool]:
    key, (above, up_to) = key_of(table), bounds
    return and_(true(), *([] if above is None else [key > above]), *([] if up_to is None else [key <= up_to]))


async def cut(database: Database, table: TableInfo, rows: int, last: str | None = None) -> AsyncIterator[Bounds]:
    """Ranges of `rows` rows each, found by hopping along the index. The final one ends at `last`."""
    key, above = key_of(table), None
    while True:
        hop = select(key).where(within(table, (above, last))).order_by(key).offset(rows - 1).limit(1)
        found = await database.query(hop)
        if not found:
            yield above, last
            return
        yield above, found[0][0]
        above = found[0][0]


async def scans(database: Database, table: TableInfo) -> AsyncIterator[ColumnElement[bool]]:
    """Conditions that cover the table, each small enough for one aggregating statement."""
    if table.estimated_rows < database.backend.scan_rows:
        yield true()
        return
    async for bounds in cut(database, table, database.backend.scan_rows):
        yield within(table, bounds)


async def count(database: Database, table: TableInfo, condition: ColumnElement[bool]) -> int:
    statement = select(func.count()).select_from(table.sql).where(condition)
    return sum([(await database.query(statement.where(scan)))[0][0] async for scan in scans(database, table)])
