"""The rows that a job wants of one table, and choosing those of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

from sqlalchemy import func, literal, select, true

from a2a_db.batch.checkpoint import Checkpoint
from a2a_db.batch.job import Job
from a2a_db.batch.rows import Reader, Row
from a2a_db.db import bulk
from a2a_db.db.backend import Expression
from a2a_db.db.database import Database
from a2a_db.db.order import Condition, Order, Plan
from a2a_db.db.session import Session
from a2a_db.db.writes import Writer
from a2a_db.names import PRIMARY_KEYS, Kind
from a2a_db.schema.layout import Layout

# With more pending rows than this, a range returns to them before it goes on.
MAX_PENDING = 1000


@dataclass(frozen=True)
class Room:
    """The most that a batch may read. One row is read whatever its size."""

    rows: int
    size: int


@dataclass
class Chosen:
    rows: list[Row]
    # The checkpoint once those rows are settled.
    checkpoint: Checkpoint
    # About how many bytes of content they have.
    size: int
    # Where they are, if they were read in the order of the table.
    stretch: str | None = None


def is_returning(checkpoint: Checkpoint) -> bool:
    return checkpoint.at_end or len(checkpoint.pending) > MAX_PENDING


@dataclass
class Source:
    order: Order
    reader: Reader
    wanted: Condition

    @classmethod
    async def open(
        cls, database: Database, layout: Layout, job: Job[Any], kind: Kind, writer: Writer | None = None
    ) -> "Source":
        backend, table = database.backend, layout.tables[kind]
        # The index on `owner` would serve a bare condition, and every batch would then read the whole table.
        wanted = job.wanted(backend, kind, table).is_(true())
        order = await bulk.order_of(database, table, PRIMARY_KEYS[kind])
        return cls(order, Reader(backend, kind, table, job.content(kind), writer), wanted)

    @cached_property
    def _size(self) -> Expression:
        sizes = (func.coalesce(self.order.size(column, exact), 0) for column, exact in self.reader.sizes)
        return reduce(add, sizes, literal(0))

    async def row_bytes(self, database: Database) -> int:
        """The size of a row's content, going by the first few."""
        first = select(self._size.label("size")).select_from(self.reader.table.sql).limit(8).subquery()
        return int((await database.query(select(func.avg(first.c.size))))[0][0] or 0)

    async def plan(self, database: Database) -> Plan:
        return await self.order.plan(database, self.wanted, await self.row_bytes(database))

    async def choose(self, session: Session, checkpoint: Checkpoint, room: Room, *, lock: bool = False) -> Chosen:
        """Read the next batch. `lock` applies to pending rows, and takes those that are free."""
        if is_returning(checkpoint):
            return await self._pending(session, checkpoint, room, lock)
        order, span, after = self.order, checkpoint.span, checkpoint.position
        assert span is not None
        end, unmoved = order.reach(span, after, room.rows * 9 // 10), order.unmoved(checkpoint.origin)
        last, size = await self._last_fitting(session, order.between(after, end) & unmoved, room)
        # Rows can share a position, so the batch is all that lies up to its last one.
        up_to = end if last is None else order.position(last)
        rows = await self._read(session, order.between(after, up_to) & unmoved)
        return Chosen(rows, replace(checkpoint, position=up_to), size, order.stretch(after, up_to))

    async def _last_fitting(self, session: Session, condition: Condition, room: Room) -> tuple[Any, int]:
        """The position of the last row that fits a batch, or None if all do, and the batch's bytes."""
        first = self._sizes(self.order.column, condition, room.rows).subquery()
        [(rows, size, last)] = await session.rows(select(func.count(), func.sum(first.c.size), func.max(first.c.place)))
        if (size or 0) <= room.size or rows == 1:
            return last if rows == room.rows else None, int(size or 0)
        found, is_all, size = await self._fitting(session, self.order.column, condition, room)
        return None if is_all else found[-1], size

    async def _pending(self, session: Session, checkpoint: Checkpoint, room: Room, lock: bool) -> Chosen:
        among, task_id = session.backend.among, self.reader.key[0]
        asked, rest = checkpoint.pending[: room.rows], checkpoint.pending[room.rows :]
        found, is_all, size = await self._fitting(session, task_id, among(task_id, [key[0] for key in asked]), room)
        if not is_all:
            chosen = set(found)
            rest = [*rest, *(key for key in asked if key[0] not in chosen)]
        if lock and found:
            await session.begin_writing()
            await session.rows(select(task_id).where(among(task_id, found)).with_for_update(skip_locked=True))
        # A row that is not found has been deleted, or no longer needs the job.
        keys, rows = set(asked), await self._read(session, among(task_id, found)) if found else []
        return Chosen([row for row in rows if row.key in keys], replace(checkpoint, pending=rest), size)

    async def _fitting(
        self, session: Session, column: Expression, condition: Condition, room: Room
    ) -> tuple[Sequence[Any], bool, int]:
        """`column` of the first rows that fit a batch, whether they are all there is, and their bytes."""
        sizes = await session.rows(self._sizes(column, condition, room.rows + 1))
        found: list[Any] = []
        total = 0
        for value, size in sizes[: room.rows]:
            if found and total + size > room.size:
                break
            found.append(value)
            total += size
        return found, len(found) == len(sizes), total

    def _sizes(self, column: Expression, condition: Condition, most: int) -> Any:
        statement = select(column.label("place"), self._size.label("size")).select_from(self.reader.table.sql)
        return statement.where(condition, self.wanted).order_by(column).limit(most)

    async def _read(self, session: Session, condition: Condition) -> list[Row]:
        return self.reader.rows(await session.rows(self.reader.select.where(condition, self.wanted)))
