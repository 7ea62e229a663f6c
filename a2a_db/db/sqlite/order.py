"""SQLite stores rows by rowid, which an update leaves alone."""

from collections.abc import AsyncIterator, Sequence

from sqlalchemy import literal_column, select

from a2a_db.db.backend import Expression
from a2a_db.db.database import Database
from a2a_db.db.order import Condition, Order, Origin, Plan, Position
from a2a_db.db.table_info import TableInfo


class RowidOrder(Order):
    takes_inserts = False

    @property
    def column(self) -> Expression:
        return literal_column("_rowid_")

    def stretch(self, after: Position | None, up_to: Position) -> str:
        return f"_rowid_ <= {up_to:d}" + ("" if after is None else f" AND _rowid_ > {after:d}")

    async def parts(
        self, database: Database, rows: int, after: Position | None = None, last: Position | None = None
    ) -> AsyncIterator[Condition]:
        """Rowids have gaps only where rows were deleted, so a part is measured in rowids, which reads no row."""
        while True:
            ahead = self.along(self.column).where(self.between(after, last)).order_by(self.column).limit(1)
            found = await database.query(ahead)
            if not found or (last is not None and found[0][0] + rows > last):
                yield self.between(after, last)
                return
            yield self.between(after, after := found[0][0] + rows - 1)

    async def plan(self, database: Database, wanted: Condition, row_bytes: int) -> Plan:
        version = await _schema_version(database)
        last = await database.query(select(self.column, *self.key).order_by(self.column.desc()).limit(1))
        plan = await super().plan(database, wanted, row_bytes)
        plan.origin.landmarks = [version, *(last[0] if last else ())]
        return plan

    async def is_intact(self, database: Database, origin: Origin) -> bool:
        """VACUUM counts as a change of the schema. If it renumbers any row, it renumbers the last."""
        version, *last = origin.landmarks
        if not last or version == await _schema_version(database):
            return True
        return [
            list(row) for row in await database.query(select(self.column, *self.key).where(self.column == last[0]))
        ] == [last]


async def _schema_version(database: Database) -> int:
    return int(await database.read(lambda session: session.value("PRAGMA schema_version")))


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
