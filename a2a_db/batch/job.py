"""What the batch engine needs to know about a job."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, true

from a2a_db.db.backend import Backend, Expression
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.formats.notes import Note
from a2a_db.names import Kind, Phase
from a2a_db.schema.layout import Layout


@dataclass(slots=True)
class Outcome:
    """The verdict on one row. It counts only if the row is still the same when the batch writes."""

    key: tuple[str, ...]
    # What `apply` is to do, or None.
    change: Any = None
    notes: Collection[Note] = ()
    problem: str | None = None
    counters: tuple[str, ...] = ()


class Job(ABC):
    """A job goes to worker processes by pickle, so it holds plain values only."""

    name: str
    # The phases in which a batch may commit.
    phases: Collection[Phase] = tuple(Phase)

    @abstractmethod
    def settings(self) -> object:
        """Runs share their work, and resume each other, when the `repr` of this is the same."""

    def kinds(self, layout: Layout) -> list[Kind]:
        return layout.row_kinds

    def wanted(self, backend: Backend, kind: Kind, table: TableInfo) -> ColumnElement[bool]:
        return true()

    @abstractmethod
    def columns(self, backend: Backend, kind: Kind, table: TableInfo) -> list[Expression]:
        """What to read of each row, after its key."""

    @abstractmethod
    def size(self, backend: Backend, kind: Kind, table: TableInfo) -> Expression:
        """About how many bytes those columns have."""

    @abstractmethod
    async def decide(self, session: Session, layout: Layout, kind: Kind, rows: Sequence[Any]) -> list[Outcome]:
        """One outcome for each row, in order. No row is locked yet."""

    @abstractmethod
    async def apply(self, session: Session, layout: Layout, kind: Kind, outcomes: Sequence[Outcome]) -> None:
        """Write the changes. Their rows are locked, and are as `decide` saw them."""
