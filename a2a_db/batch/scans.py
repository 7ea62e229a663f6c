"""Asking the server about a whole table, in statements that each end soon."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from sqlalchemy import func, select

from a2a_db.db import bulk
from a2a_db.db.backend import Expression
from a2a_db.db.database import Database
from a2a_db.db.order import Condition, Order
from a2a_db.db.table_info import TableInfo


def key_of(table: TableInfo) -> Expression:
    return table.sql.c["task_id" if "task_id" in table.columns and "config_id" in table.columns else "id"]


async def aggregate(database: Database, table: TableInfo, statement: Any) -> list[Any]:
    """The rows that an aggregating statement gives for each part of the table."""
    order = await bulk.order_of(database, table, [key_of(table).name])
    return await order.aggregate(database, statement.select_from(table.sql))


async def count(database: Database, table: TableInfo, condition: Condition) -> int:
    return sum(rows for (rows,) in await aggregate(database, table, select(func.count()).where(condition)))


async def pages(database: Database, table: TableInfo, statement: Any) -> AsyncIterator[Sequence[Any]]:
    """The rows of a statement, a few thousand at a time, in the order of the key."""
    async for part in Order(table, [key_of(table).name]).parts(database, 5000):
        yield await database.query(statement.where(part))
