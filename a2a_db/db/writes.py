"""A set of writes that happens whole, and only if some rows are still as they were read."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from a2a_db.db.backend import Backend
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.errors import NotSafeError

# One sequence of values for each row. JSON is given as bytes.
Values = Sequence[Sequence[Any]]


@dataclass(frozen=True, eq=False)
class Expect:
    """Rows that must exist with these values, NULL included. The first column must lead an index.

    With `version`, which is from `Writer.version`, each row ends with the value that was read for it.
    With `lock`, a row that another session has locked fails the expectation too, and is never waited for.
    With `stretch`, which is from `Order.stretch`, they and the rows that are written to their table are found there.
    """

    table: TableInfo
    columns: Sequence[str]
    rows: Values
    version: str | None = None
    lock: bool = True
    stretch: str | None = None


@dataclass(frozen=True)
class Update:
    """Each row holds its `keys`, and then its `columns`."""

    table: TableInfo
    keys: Sequence[str]
    columns: Sequence[str]
    rows: Values
    # A further column, which is set to the server's time.
    time_column: str | None = None


@dataclass(frozen=True)
class Insert:
    table: TableInfo
    columns: Sequence[str]
    rows: Values


@dataclass(frozen=True)
class Delete:
    table: TableInfo
    keys: Sequence[str]
    rows: Values


Write = Update | Insert | Delete


@dataclass
class Attempt:
    # The rows that were not as expected. If there are any, nothing was written.
    missed: dict[Expect, list[Sequence[Any]]] = field(default_factory=dict)
    # The id of the transaction, on an engine that keeps it in each row.
    transaction: int | None = None
    seconds: float = 0.0

    def miss(self, expect: Expect, found: Sequence[int]) -> None:
        """Note the rows of `expect` whose numbers are not among those `found`."""
        if len(found) < len(expect.rows):
            numbers = set(found)
            self.missed[expect] = [row for number, row in enumerate(expect.rows) if number not in numbers]


@dataclass(frozen=True)
class Protection:
    """What an update must leave as it is in one table."""

    # The user's own columns, but for generated ones.
    columns: Sequence[str] = ()
    # Whether a trigger may run, so that the result of each update has to be verified.
    has_triggers: bool = False
    # Whether a trigger may change `columns`. It may never undo the update.
    allow_triggers: bool = False
    # Whether the first update that proves sound ends the verifying.
    verify_once: bool = False

    @property
    def verified_columns(self) -> Sequence[str]:
        return () if self.allow_triggers else self.columns


class Hazard(Enum):
    """Why a write could fail a live save that has read its row before."""

    TABLE_NEVER_FREE = auto()
    TABLE_LOCK_UNSAFE = auto()
    STRICT_ISOLATION = auto()


class TriggerInterferedError(NotSafeError):
    def __init__(self, table: str) -> None:
        super().__init__(
            f"A trigger on {table} changed a column of your own, or undid the update, so that batch was not written. "
            "Have the trigger pass over a2a-db's updates, as docs/batches.md shows, and run again. "
            "--allow-triggers accepts changes to your own columns."
        )


class Writer(ABC):
    """Sends a set of writes in one piece, so that the server never waits for us with a row locked."""

    # Whether a transaction may lock rows first, and then call `apply`.
    can_join_transaction = True
    # Seconds for which a batch should hold its locks, which is the longest that a live write waits for it.
    lock_hold = 0.08

    def __init__(self, backend: Backend, protections: dict[str, Protection]) -> None:
        self.backend = backend
        self._protections = protections

    def protection(self, table: TableInfo) -> Protection:
        return self._protections.get(table.name, Protection())

    def _note_written(self, writes: Sequence[Write]) -> None:
        for write in writes:
            if isinstance(write, Update) and (protection := self.protection(write.table)).verify_once:
                self._protections[write.table.name] = Protection(protection.columns)

    async def prepare(self, session: Session) -> None:  # noqa: B027
        """Read the server's settings."""

    async def hazard(self, session: Session, tables: Sequence[TableInfo]) -> Hazard | None:
        return None

    @property
    def largest_row(self) -> int:
        """How many bytes of content one written row may have."""
        return 2**30

    @property
    def batch_bytes(self) -> int:
        """How many bytes of content a batch of several rows may read."""
        return min(self.largest_row // 3, 4 * 2**20)

    @abstractmethod
    def version(self, table: TableInfo, columns: Sequence[str]) -> str:
        """SQL for a value of a row that changes whenever one of `columns` does. They include the key."""

    @abstractmethod
    async def apply(
        self, session: Session, expected: Sequence[Expect], writes: Sequence[Write], *, in_transaction: bool = False
    ) -> Attempt:
        """Write everything or nothing, and commit unless the caller has opened a transaction."""


def short_columns(update: Update) -> list[str]:
    """The written columns that show, cheaply, whether an update took effect."""
    return [name for name in update.columns if name in ("owner", "protocol_version")]
