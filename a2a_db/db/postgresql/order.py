"""PostgreSQL stores rows by `ctid`, a block and a place in it. An update moves the row to a new one.

A range of ctids is read through the parent table, and so covers those blocks of every partition.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

from sqlalchemy import Boolean, Integer, Select, case, column, func, literal_column, not_, select, text, true

from a2a_db.db.backend import Expression
from a2a_db.db.database import Database
from a2a_db.db.order import Condition, KeySink, Order, Origin, Plan, Position, Span, Visit, rows_per_span
from a2a_db.db.postgresql.catalog import FAMILY
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo

_TID_RANGE_SCANS = 140000
# A position is its block times this, plus its place in the block.
_BLOCK = 2**16
# The blocks that one statement of a scan reads, those of a span, and the pieces in which the plan counts a table.
_MOST_BLOCKS = 4096
_BLOCKS_PER_SPAN = 16384
_PIECES = 512

_FILES = f"""{FAMILY}
SELECT pg_relation_filenode(c.oid) AS node, a.amname AS method,
    pg_relation_size(c.oid) / CAST(current_setting('block_size') AS integer) AS blocks
FROM family JOIN pg_class c USING (oid) LEFT JOIN pg_am a ON a.oid = c.relam WHERE c.relkind <> 'p' ORDER BY c.oid
"""
_OLDEST_TRANSACTION = "SELECT txid_snapshot_xmin(txid_current_snapshot()) & 4294967295"


async def _files(session: Session, table: TableInfo) -> Sequence[Any]:
    return await session.rows(_FILES, table=session.backend.qualified(table))


def _tid(position: Position) -> str:
    return "CAST('({},{})' AS tid)".format(*divmod(int(position), _BLOCK))


def _written_since(origin: Origin) -> Condition:
    # Ages, unlike ids, can be compared across a wraparound. They count from the first call in our transaction.
    return literal_column(f"(age(xmin) BETWEEN -1000000 AND age(CAST('{origin.transaction}' AS xid)))")


class BlockOrder(Order):
    takes_inserts = False

    @property
    def column(self) -> Expression:
        return literal_column("ctid")

    def position(self, value: Any) -> Position:
        block, place = value
        return int(block * _BLOCK + place)

    def between(self, after: Position | None, up_to: Position | None) -> Condition:
        return literal_column(f"({self.stretch(after, up_to)})", Boolean)

    def stretch(self, after: Position | None, up_to: Position | None) -> str:
        return f"ctid > {_tid(after or 0)}" + ("" if up_to is None else f" AND ctid <= {_tid(up_to)}")

    def size(self, column: Expression, exact: Expression) -> Expression:
        # This spares reading a large value, such as a file, that is stored as it is.
        return case((func.pg_column_compression(column).is_(None), func.pg_column_size(column)), else_=exact)

    def reach(self, span: Span, after: Position | None, rows: int) -> Position:
        # The server sorts all that a range of ctids holds, whatever the LIMIT.
        blocks = (int(span.last) - int(span.after or 0)) // _BLOCK
        return min((int(after or 0) // _BLOCK + max(blocks * rows // span.rows, 1)) * _BLOCK, int(span.last))

    async def is_intact(self, database: Database, origin: Origin) -> bool:
        return {file.node for file in await database.read(lambda session: _files(session, self.table))} >= {
            *origin.landmarks
        }

    async def plan(self, database: Database, wanted: Condition, row_bytes: int) -> Plan:
        c = self.table.sql.c
        unlabelled = func.count().filter(c.protocol_version.is_(None) if "protocol_version" in c else true())

        async def count_pieces(session: Session) -> tuple[Counter[int], int, Origin]:
            transaction, files = await session.value(_OLDEST_TRANSACTION), await _files(session, self.table)
            origin, counts = Origin([file.node for file in files if file.blocks], transaction, 0), Counter[int]()
            end, stride = _extent(files)
            size = min(math.ceil(end / _PIECES), stride) or 1
            for start in range(0, end, stride := stride // size * size):
                starts = range(start, min(start + stride, end), size)
                bounds = ",".join(f'"({block},0)"' for block in starts)
                piece: Expression = literal_column(f"width_bucket(ctid, CAST('{{{bounds}}}' AS tid[]))")
                statement = select(piece, func.count(), unlabelled).select_from(self.table.sql).group_by(text("1"))
                part = self.between(start * _BLOCK, min(start + stride, end) * _BLOCK)
                for number, rows, without_label in await session.rows(statement.where(part, wanted)):
                    counts[starts[number - 1]] = rows
                    origin.unlabelled += without_label
            return counts, size, origin

        counts, size, origin = await database.read(count_pieces, snapshot=True)
        enough, spans = min(rows_per_span(counts.total(), row_bytes), 100_000), list[Span]()
        for block, rows in sorted(counts.items()):
            after, last = block * _BLOCK, (block + size) * _BLOCK
            if spans and spans[-1].rows < enough and last - int(spans[-1].after or 0) <= _BLOCKS_PER_SPAN * _BLOCK:
                spans[-1].last, spans[-1].rows = last, spans[-1].rows + rows
            else:
                spans.append(Span(after, last, rows))
        return Plan(spans, origin)

    async def aggregate(self, database: Database, statement: Select[Any]) -> list[Any]:
        # Unlike one of ranges, a scan of the whole table runs in parallel, and leaves the server's cache as it is.
        return list(await database.query(statement))

    async def scan(self, database: Database, visit: Visit, restart: Callable[[], None]) -> None:
        async def in_one_snapshot(session: Session) -> None:
            # Between snapshots a row could move from the part ahead into the part behind.
            restart()
            end, stride = _extent(await _files(session, self.table))
            for start in range(0, end, stride):
                await visit(session, self.between(start * _BLOCK, (start + stride) * _BLOCK))

        await database.read(in_one_snapshot, snapshot=True)

    async def written_from_now(self, database: Database) -> Condition:
        return _written_since(
            Origin(transaction=await database.read(lambda session: session.value(_OLDEST_TRANSACTION)))
        )

    def unmoved(self, origin: Origin) -> Condition:
        return not_(_written_since(origin))

    async def find_moved(
        self, database: Database, origin: Origin, wanted: Condition, ours: Collection[int], keys: KeySink
    ) -> None:
        written, xmin = _written_since(origin), column("xmin", Integer)

        async def visit(session: Session, part: Condition) -> None:
            writers = select(xmin).select_from(self.table.sql).where(part, written, wanted).group_by(xmin)
            if others := [str(xid) for (xid,) in await session.rows(writers) if xid not in ours]:
                theirs = session.backend.among(literal_column("CAST(xmin AS text)"), others)
                keys.extend(await session.rows(select(*self.key).where(part, written, wanted, theirs)))

        await self.scan(database, visit, keys.clear)


def _extent(files: Sequence[Any]) -> tuple[int, int]:
    """The end of the longest file, and how many blocks of every file one statement may read."""
    end, total = max((file.blocks for file in files), default=0), sum(file.blocks for file in files)
    return end, max(_MOST_BLOCKS * end // max(total, 1), 1)


async def order_of(database: Database, table: TableInfo, key: Sequence[str]) -> Order:
    async def has_blocks(session: Session) -> bool:
        version = int(await session.value("SELECT current_setting('server_version_num')"))
        return version >= _TID_RANGE_SCANS and all(file.method == "heap" for file in await _files(session, table))

    return BlockOrder(table, key) if await database.read(has_blocks) else Order(table, key)
