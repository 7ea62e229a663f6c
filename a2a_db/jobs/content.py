"""What the jobs that read and rewrite content share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import reduce
from operator import add
from typing import Any

from sqlalchemy import func

from a2a_db.batch.job import Job, Outcome
from a2a_db.db.backend import Backend, Expression
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.errors import UnreadableRowError
from a2a_db.formats.encryption import Key
from a2a_db.formats.notes import Note
from a2a_db.jobs.changes import Change, relabel, write
from a2a_db.jobs.columns import as_rows, row_columns
from a2a_db.jobs.rows import FORMATS, Parsed, Raw, Row, RowFormat, as_columns, digest
from a2a_db.names import CONTENT, Kind
from a2a_db.owners import ownership
from a2a_db.records.originals import Original
from a2a_db.schema.layout import Layout

WRITE_COUNTERS = ("rewritten", "restored", "originals_saved", "quarantined")


@dataclass
class ContentJob(Job):
    encryption_keys: Sequence[Key] = field(repr=False)
    zone: tzinfo
    quarantine: bool = False

    def settings(self) -> object:
        return (self, len(self.encryption_keys))

    def columns(self, backend: Backend, kind: Kind, table: TableInfo) -> list[Expression]:
        return row_columns(backend, kind, table)

    def size(self, backend: Backend, kind: Kind, table: TableInfo) -> Expression:
        measure = backend.json_size if kind is Kind.TASKS else func.length
        return reduce(add, (func.coalesce(measure(table.sql.c[name]), 0) for name in CONTENT[kind]))

    async def decide(self, session: Session, layout: Layout, kind: Kind, rows: Sequence[Any]) -> list[Outcome]:
        form, largest = FORMATS[kind](self.encryption_keys, self.zone), session.largest_row()
        saved = await self.originals_for(session, layout, rows)
        outcomes = []
        for row in as_rows(kind, rows):
            outcome = Outcome(row.key)
            try:
                parsed = form.parse(row)
                outcome.notes, outcome.counters = parsed.notes, (parsed.format,)
                outcome.change = self.judge(form, row, parsed, saved.get(row.key, ()))
            except UnreadableRowError as error:
                withheld = kind is Kind.TASKS and b"" in row.raw and session.backend.blanks_large_json
                outcome = self.judge_unreadable(form, row, Note.TOO_LARGE.value if withheld else error.kind)
            if outcome.change and _largest_write(outcome.change) > largest:
                outcome = self.judge_unreadable(form, row, Note.TOO_LARGE.value)
            outcome.counters += _counters(row, outcome.change)
            outcomes.append(outcome)
        return outcomes

    async def originals_for(
        self, session: Session, layout: Layout, rows: Sequence[Any]
    ) -> dict[tuple[str, ...], list[Original]]:
        return {}

    @abstractmethod
    def judge(self, form: RowFormat, row: Row, parsed: Parsed, saved: Sequence[Original]) -> Change | None: ...

    @abstractmethod
    def judge_unreadable(self, form: RowFormat, row: Row, reason: str) -> Outcome: ...

    def rewrite(self, form: RowFormat, row: Row, parsed: Parsed, value: Any, label: str, *, exact: bool) -> Change:
        """New content for a row, with its original unless converting back gives exactly that."""
        change = Change(label, parsed.last_updated, form.dump(row, parsed, value))
        if not exact:
            reason = ", ".join(sorted(note.value for note in parsed.notes)) or "not-exactly-reversible"
            change.original = Original(
                row.key, self.name, reason[:255], parsed.format, digest(value), as_columns(row.raw)
            )
        return change

    def set_aside(self, row: Row, reason: str, label: str | None) -> Outcome:
        """Quarantine a row if that was asked for. Otherwise report it, and give it `label`."""
        # A config that we cannot decrypt may well work for the agent, and a huge row could not be saved.
        if self.quarantine and reason not in (Note.UNDECRYPTABLE, Note.TOO_LARGE):
            original = Original(row.key, self.name, reason, None, None, as_columns(row.raw))
            return Outcome(row.key, Change(label, None, original=original), [Note(reason)])
        return Outcome(row.key, relabel(row, label, row.last_updated), problem=reason)

    async def apply(self, session: Session, layout: Layout, kind: Kind, outcomes: Sequence[Outcome]) -> None:
        await write(session, layout, kind, [(outcome.key, outcome.change) for outcome in outcomes])


def _largest_write(change: Change) -> int:
    size = _size(change.content or ())
    return max(size, _size(change.original.content)) if change.original else size


def _size(raw: Raw) -> int:
    return sum(map(len, filter(None, raw)))


def _counters(row: Row, change: Change | None) -> tuple[str, ...]:
    counters: tuple[str, ...] = () if row.label else ("unlabelled",)
    if ownership.is_unowned(row.owner):
        counters += ("unowned",)
    if change and change.content:
        counters += ("restored",) if change.restores else ("rewritten",)
    if change and change.original:
        counters += ("originals_saved",) if change.original.replaced_by else ("quarantined",)
    return counters
