"""SQLite stores rows by rowid, which an update leaves alone."""

from collections.abc import Sequence

from sqlalchemy import literal_column

from a2a_db.db.backend import Expression
from a2a_db.db.database import Database
from a2a_db.db.order import Order
from a2a_db.db.table_info import TableInfo


class RowidOrder(Order):
    takes_inserts = False

    @property
    def column(self) -> Expression:
        return literal_column("_rowid_")

    async def generation(self, database: Database) -> str:
        # VACUUM may renumber the rows, and counts as a change of the schema.
        return str(await database.read(lambda session: session.value("PRAGMA schema_version")))


async def order_of(database: Database, table: TableInfo, key: Sequence[str]) -> Order:
    # Only the index of a table that has rowids ends with one, as column -1.
    by_key = await database.read(
        lambda session: session.rows(
            "SELECT 1 FROM pragma_index_list(:name) l"
            " WHERE l.origin = 'pk' AND NOT EXISTS (SELECT 1 FROM pragma_index_xinfo(l.name) WHERE cid = -1)",
            name=table.name,
        )
    )
    return Order(table, key) if by_key else RowidOrder(table, key)
