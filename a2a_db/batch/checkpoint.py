"""One range of a walk over the rows, and how far it has come."""

from dataclasses import dataclass, field
from datetime import datetime

from a2a_db.batch.rows import Key
from a2a_db.batch.tally import Tally, Work
from a2a_db.db.order import Origin, Position, Span
from a2a_db.names import Kind


@dataclass(frozen=True)
class Checkpoint:
    kind: Kind
    # The server's time just before the walk was planned, and the table's state then.
    planned_at: datetime
    origin: Origin
    # Still to do are the rows of `span` after `position`, and those in `pending`, wherever they are.
    span: Span | None = None
    position: Position | None = None
    pending: list[Key] = field(default_factory=list)
    # Batches in a row that returned to pending rows, and settled none of them.
    misses: int = 0
    # Our transactions, where each row shows which one wrote it.
    transactions: list[int] = field(default_factory=list)
    changed: Tally = field(default_factory=Tally)
    unchanged: Tally = field(default_factory=Tally)
    work: Work = field(default_factory=Work)

    @property
    def at_end(self) -> bool:
        return self.span is None or self.position == self.span.last

    @property
    def read(self) -> int:
        return self.changed.read + self.unchanged.read


@dataclass(frozen=True)
class Range:
    number: int
    rows: int
    checkpoint: Checkpoint
    done: bool = False
    # Grows with each write to the range's row. A process holds the range for as long as it knows this number.
    batches: int = 0

    @property
    def done_rows(self) -> int:
        return self.rows if self.done else min(self.checkpoint.read, self.rows)
