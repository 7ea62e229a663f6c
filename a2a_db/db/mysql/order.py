"""InnoDB stores whole rows in the primary key, so to count along that key is to read the table."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select
from sqlalchemy.exc import DBAPIError

from a2a_db.db.backend import Expression
from a2a_db.db.database import Database
from a2a_db.db.mysql.codes import Code
from a2a_db.db.order import Order
from a2a_db.db.table_info import TableInfo

# Only a name that needs neither quotes nor escapes is used in a hint.
_SDK_INDEX = re.compile(r"ix_\w+", re.ASCII)


class IndexedOrder(Order):
    """The SDK gives a task's id a second index, which has the same order and is a fiftieth of the size."""

    def __init__(self, table: TableInfo, key: Sequence[str], index: str) -> None:
        super().__init__(table, key)
        self._hint = f"FORCE INDEX ({index})"

    def along(self, value: Expression) -> Select[Any]:
        return super().along(value).with_hint(self.table.sql, self._hint)


async def order_of(database: Database, table: TableInfo, key: Sequence[str]) -> Order:
    for index in table.indexes:
        if index.columns == (key[0],) and _SDK_INDEX.fullmatch(index.name):
            order = IndexedOrder(table, key, index.name)
            try:
                await database.query(order.along(order.column).limit(1))
            except DBAPIError as error:
                # It has been made invisible.
                if error.orig is None or database.backend.error_code(error.orig) != Code.NO_SUCH_INDEX:
                    raise
            else:
                return order
    return Order(table, key)
