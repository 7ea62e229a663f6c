"""What the jobs that read and rewrite content share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any

from sqlalchemy import select

from a2a_db.batch.job import Context, Job, Outcome, Writes
from a2a_db.batch.rows import Key, Raw, Row
from a2a_db.batch.tally import Count
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import encryption
from a2a_db.formats.notes import Note
from a2a_db.jobs.changes import Change, as_writes, relabel
from a2a_db.jobs.rows import FORMATS, Parsed, RowFormat, as_columns, digest
from a2a_db.names import CONTENT, PRIMARY_KEYS, Kind
from a2a_db.owners import ownership
from a2a_db.records.originals import REST, Original

WRITE_COUNTERS = (Count.REWRITTEN, Count.RESTORED, Count.ORIGINALS_SAVED, Count.QUARANTINED)
_FORMAT_COUNTERS = {counter.value: (counter,) for counter in (Count.V03, Count.V10, Count.MIXED)}
# To take a few rows through one stage, and then through the next, keeps each stage's code in the processor's cache.
# Parsed rows take many times their size, so large ones go one by one.
_ROWS_PER_STAGE, _BYTES_PER_STAGE = 32, 2**18


@dataclass
class ContentJob(Job[Change]):
    encryption_keys: Sequence[encryption.Key] = field(repr=False)
    zone: tzinfo
    quarantine: bool = False

    def settings(self) -> object:
        return (self, len(self.encryption_keys))

    def content(self, kind: Kind) -> Sequence[str]:
        return CONTENT[kind]

    async def decide(self, context: Context, rows: Sequence[Row]) -> list[Outcome[Change]]:
        form, saved = FORMATS[context.kind](self.encryption_keys, self.zone), await self.originals_for(context, rows)
        outcomes = []
        for start in range(0, len(rows), _ROWS_PER_STAGE):
            some = rows[start : start + _ROWS_PER_STAGE]
            each = (_parse(context, form, row) for row in some)
            is_small = sum([size_of(row.raw) for row in some]) < _BYTES_PER_STAGE
            for row, parsed in zip(some, list(each) if is_small else each, strict=True):
                if isinstance(parsed, Note):
                    outcomes.append(self.judge_unreadable(form, row, parsed))
                    continue
                try:
                    change = self.judge(form, row, parsed, saved.get(row.key, ()))
                    outcomes.append(Outcome(row.key, change, parsed.notes, None, _FORMAT_COUNTERS[parsed.format]))
                except UnreadableRowError as error:
                    outcomes.append(self.judge_unreadable(form, row, Note(error.note)))
        for number, (row, outcome) in enumerate(zip(rows, outcomes, strict=True)):
            if outcome.change and _largest_write(outcome.change) > context.largest_row:
                outcome = outcomes[number] = self.judge_unreadable(form, row, Note.TOO_LARGE)
            outcome.counters += _counters(row, outcome.change)
        if context.kind is Kind.PUSH and context.layout.expanded:
            await _follow_tasks(context, rows, outcomes)
        if self.quarantine:
            await _complete_quarantined(context, outcomes)
        return outcomes

    async def originals_for(self, context: Context, rows: Sequence[Row]) -> dict[Key, list[Original]]:
        return {}

    @abstractmethod
    def judge(self, form: RowFormat, row: Row, parsed: Parsed, saved: Sequence[Original]) -> Change | None: ...

    @abstractmethod
    def judge_unreadable(self, form: RowFormat, row: Row, reason: Note) -> Outcome[Change]: ...

    def rewrite(self, form: RowFormat, row: Row, parsed: Parsed, value: Any, label: str, *, exact: bool) -> Change:
        """New content for a row, with its original unless converting back gives exactly that."""
        change = Change(label, parsed.last_updated, form.dump(row, parsed, value))
        if not exact:
            reason = ", ".join(sorted(note.value for note in parsed.notes)) or "not-exactly-reversible"
            change.original = Original(
                row.key, self.name, reason[:255], parsed.format, digest(value), as_columns(row.raw)
            )
        return change

    def set_aside(self, row: Row, reason: Note, label: str | None) -> Outcome[Change]:
        """Quarantine a row if that was asked for. Otherwise report it, and give it `label`."""
        # A config that we cannot decrypt may well work for the agent, and a huge row could not be saved.
        if self.quarantine and reason not in (Note.UNDECRYPTABLE, Note.TOO_LARGE):
            original = Original(row.key, self.name, reason.value, None, None, as_columns(row.raw))
            return Outcome(row.key, Change(label, None, original=original), [reason])
        return Outcome(row.key, relabel(row, label, row.last_updated), problem=reason)

    def writes(self, context: Context, changes: Sequence[tuple[Key, Change]]) -> Writes:
        return Writes(as_writes(context.layout, context.kind, changes, context.now))


def _parse(context: Context, form: RowFormat, row: Row) -> Parsed | Note:
    """The content, or why it is unreadable."""
    try:
        return form.parse(row)
    except UnreadableRowError as error:
        withheld = context.kind is Kind.TASKS and b"" in row.raw and context.backend.blanks_large_json
        return Note.TOO_LARGE if withheld else Note(error.note)


async def _follow_tasks(context: Context, rows: Sequence[Row], outcomes: Sequence[Outcome[Change]]) -> None:
    """A config that 0.3 inserted belongs to its task's owner. Only its missing label says so, and that now goes."""
    changes = [(row, outcome.change) for row, outcome in zip(rows, outcomes, strict=True) if row.label is None]
    owners = await context.task_owners([row.key[0] for row, change in changes if change])
    for row, change in changes:
        if change and not ownership.is_unowned(owner := owners.get(row.key[0])) and owner != row.owner:
            change.owner = owner


async def _complete_quarantined(context: Context, outcomes: Sequence[Outcome[Change]]) -> None:
    """The original of a quarantined row needs the columns that a batch does not read."""
    changes = (outcome.change for outcome in outcomes if outcome.change and outcome.change.quarantines)
    if originals := {change.original.key: change.original for change in changes if change.original}:
        c, names = context.table.sql.c, PRIMARY_KEYS[context.kind]
        these = context.backend.among(c[names[0]], [key[0] for key in originals])
        for row in await context.query(select(*c[names], *c[REST[context.kind]]).where(these)):
            if original := originals.get(row[: len(names)]):
                original.rest = row[len(names) :]


def _largest_write(change: Change) -> int:
    size = size_of(change.content or ())
    return max(size, size_of(change.original.content)) if change.original else size


def size_of(raw: Raw) -> int:
    return sum(map(len, filter(None, raw)))


def _counters(row: Row, change: Change | None) -> tuple[Count, ...]:
    counters: tuple[Count, ...] = () if row.label else (Count.UNLABELLED,)
    if ownership.is_unowned(row.owner):
        counters += (Count.UNOWNED,)
    if change and change.content:
        counters += (Count.RESTORED,) if change.restores else (Count.REWRITTEN,)
    if change and change.original:
        counters += (Count.QUARANTINED,) if change.quarantines else (Count.ORIGINALS_SAVED,)
    return counters
