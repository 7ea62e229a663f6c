"""What the batch engine needs to know about a job."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Executable, select, true

from a2a_db.batch.rows import Key, Row
from a2a_db.batch.tally import Count, Work
from a2a_db.db.backend import Backend
from a2a_db.db.table_info import TableInfo
from a2a_db.db.writes import Expect, Write
from a2a_db.formats.notes import Note
from a2a_db.names import Kind, Phase
from a2a_db.schema.layout import Layout

# What a job wants done to one row.
ChangeT = TypeVar("ChangeT")


@dataclass(slots=True)
class Outcome(Generic[ChangeT]):
    """The verdict on one row. It counts only if the row is still the same when the batch writes."""

    key: Key
    change: ChangeT | None = None
    notes: Collection[Note] = ()
    problem: Note | None = None
    counters: tuple[Count, ...] = ()


@dataclass(frozen=True)
class Context:
    """What a job has at hand for one batch."""

    backend: Backend
    layout: Layout
    kind: Kind
    # Reads other tables. It locks nothing, so a write that depends on the answer must expect it.
    query: Callable[[Executable], Awaitable[Sequence[Any]]]
    # The server's time when the batch was read.
    now: datetime
    # How many bytes of content one written row may have.
    largest_row: int

    @property
    def table(self) -> TableInfo:
        return self.layout.tables[self.kind]

    async def task_owners(self, task_ids: Sequence[str]) -> dict[str, str | None]:
        if not task_ids:
            return {}
        c = self.layout.tables[Kind.TASKS].sql.c
        found = await self.query(select(c.id, c.owner).where(self.backend.among(c.id, task_ids)))
        return {task.id: task.owner for task in found}


@dataclass
class Writes:
    writes: list[Write] = field(default_factory=list)
    # Rows of other tables that must still be as they were read. The first column of each is the task's id.
    expected: list[Expect] = field(default_factory=list)


class Job(ABC, Generic[ChangeT]):
    """A job goes to worker processes by pickle, so it holds plain values only."""

    name: str
    # The phases in which a batch may commit.
    phases: Collection[Phase] = tuple(Phase)

    @abstractmethod
    def settings(self) -> object:
        """Runs share their work when the `repr` of this is the same."""

    def kinds(self, layout: Layout) -> list[Kind]:
        return layout.row_kinds

    def wanted(self, backend: Backend, kind: Kind, table: TableInfo) -> ColumnElement[bool]:
        return true()

    @abstractmethod
    def content(self, kind: Kind) -> Sequence[str]:
        """The columns to read into each row's `raw`."""

    @abstractmethod
    async def decide(self, context: Context, rows: Sequence[Row]) -> list[Outcome[ChangeT]]:
        """One outcome for each row, in order."""

    def work(self, rows: Sequence[Row], outcomes: Sequence[Outcome[ChangeT]]) -> Work:
        """For a job that is run to foretell a step's cost."""
        return Work()

    @abstractmethod
    def writes(self, context: Context, changes: Sequence[tuple[Key, ChangeT]]) -> Writes:
        """Spell out some of a batch's changes. They are written together, if their rows are as they were read."""
