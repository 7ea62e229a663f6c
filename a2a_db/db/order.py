"""The order in which to read a whole table: the one in which the engine stores its rows."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from sqlalchemy import ColumnElement, Select, and_, func, select, true

from a2a_db.db.backend import Expression
from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo

# A row's place in the order.
Position = int | str
Condition = ColumnElement[bool]
# Is called for each part of a table, with the condition that selects the part.
Visit = Callable[[Session, Condition], Awaitable[None]]

_SPANS = 32
_BYTES_PER_SPAN = 4 * 2**20


class KeySink(Protocol):
    def extend(self, keys: Iterable[Sequence[str]]) -> None: ...

    def clear(self) -> None: ...


@dataclass
class Span:
    """The rows after one position, and up to another."""

    after: Position | None
    last: Position
    rows: int


@dataclass
class Origin:
    """The state of a table when a walk over it was planned."""

    # What `is_intact` goes by.
    landmarks: list[int | str] = field(default_factory=list)
    # Where updates move rows: the oldest transaction that had not ended.
    transaction: int | None = None
    # Where the plan is made in one snapshot: the rows that had no label.
    unlabelled: int | None = None


@dataclass
class Plan:
    spans: list[Span] = field(default_factory=list)
    origin: Origin = field(default_factory=Origin)


class Order:
    """By the first column of the key. InnoDB stores rows so, and it serves wherever nothing better does."""

    # Whether a new row can land in the middle of a span.
    takes_inserts = True

    def __init__(self, table: TableInfo, key: Sequence[str]) -> None:
        self.table = table
        self.key = [table.sql.c[name] for name in key]

    @property
    def column(self) -> Expression:
        return self.key[0]

    def position(self, value: Any) -> Position:
        """A value of `column`, in a form that a checkpoint can hold."""
        return value  # type: ignore[no-any-return]

    def between(self, after: Position | None, up_to: Position | None) -> Condition:
        """None leaves that side open."""
        bounds = [] if after is None else [self.column > after]
        return and_(true(), *bounds, *([] if up_to is None else [self.column <= up_to]))

    def stretch(self, after: Position | None, up_to: Position) -> str | None:
        """`between` as SQL, if a write finds its rows sooner there than by their keys."""
        return None

    def size(self, column: Expression, exact: Expression) -> Expression:
        """The cheapest expression for about the bytes of a column, which `exact` gives."""
        return exact

    def reach(self, span: Span, after: Position | None, rows: int) -> Position:
        """How far to look for the next `rows` rows of a span."""
        return span.last

    async def is_intact(self, database: Database, origin: Origin) -> bool:
        """Whether the table has not been rewritten since, which would give the positions to other rows."""
        return True

    async def plan(self, database: Database, wanted: Condition, row_bytes: int) -> Plan:
        """Even spans up to the present last row."""
        plan = Plan()
        if found := await database.query(self.along(self.column).order_by(self.column.desc()).limit(1)):
            # Where a job wants few of the rows, one statement scans a whole span.
            most = database.backend.scan_rows
            size = min(rows_per_span(self.table.estimated_rows, row_bytes), most)
            async for after, up_to, rows in self._hops(database, size, most, None, last := found[0][0]):
                if up_to is None:
                    rest = self.along(func.count()).where(self.between(after, last))
                    rows = (await database.query(rest))[0][0]
                if rows:
                    plan.spans.append(Span(after, last if up_to is None else up_to, rows))
        return plan

    async def parts(
        self, database: Database, rows: int, after: Position | None = None, last: Position | None = None
    ) -> AsyncIterator[Condition]:
        """Conditions with about `rows` rows each, which cover the table or what lies between two positions."""
        async for start, end, _ in self._hops(database, rows, rows, after, last):
            yield self.between(start, last if end is None else end)

    async def aggregate(self, database: Database, statement: Select[Any]) -> list[Any]:
        """The rows that an aggregating statement gives for each part of the table. Each row is in one part."""
        most = database.backend.scan_rows
        if self.table.estimated_rows < most:
            return list(await database.query(statement))
        return [row async for part in self.parts(database, most) for row in await database.query(statement.where(part))]

    async def written_from_now(self, database: Database) -> Condition | None:
        """A condition for the rows that are written from now on, and perhaps a few more, if the engine has one."""
        return None

    async def scan(self, database: Database, visit: Visit, restart: Callable[[], None]) -> None:
        """Where there is such a condition: visit every row once, in parts. `restart` forgets the visits so far."""
        raise NotImplementedError

    def unmoved(self, origin: Origin) -> Condition:
        """The rows that a walk reads in their places. `find_moved` finds the others."""
        return true()

    async def find_moved(
        self, database: Database, origin: Origin, wanted: Condition, ours: Collection[int], keys: KeySink
    ) -> None:
        """Find the rows that a walk may have missed, but for those that the transactions `ours` wrote."""

    def along(self, value: Expression) -> Select[Any]:
        """A query that needs nothing of a row but its position."""
        return select(value).select_from(self.table.sql)

    async def _hops(
        self, database: Database, rows: int, most: int, after: Position | None, last: Position | None
    ) -> AsyncIterator[tuple[Position | None, Position | None, int]]:
        """Bounds, and the rows between them. The final part is open at its end, and may have fewer."""
        hops = 0
        while True:
            hop = self.along(self.column).where(self.between(after, last))
            found = await database.query(hop.order_by(self.column).offset(rows - 1).limit(1))
            end = self.position(found[0][0]) if found else None
            yield after, end, rows
            if end is None:
                return
            after, hops = end, hops + 1
            if hops % (2 * _SPANS) == 0:
                # The estimate of the table's size was too low.
                rows = min(rows * 4, most)


def rows_per_span(rows: int, row_bytes: int) -> int:
    """Enough spans for workers to share, but none so small that it is not worth taking."""
    return max(rows // _SPANS, min(_BYTES_PER_SPAN // max(row_bytes, 1), 1000), 1)
