"""One batch: read without locks, decide, lock what is unchanged, write, and move the checkpoint."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select, true

from a2a_db.batch import key_ranges
from a2a_db.batch.job import Job, Outcome
from a2a_db.batch.ledger import Checkpoint, Ledger, Range
from a2a_db.batch.pacing import MAX_BYTES, Pacer
from a2a_db.batch.tally import Tally
from a2a_db.db.session import Session
from a2a_db.errors import PhaseChangedError
from a2a_db.names import PRIMARY_KEYS
from a2a_db.records import state
from a2a_db.schema.layout import Layout

# With more skipped rows than this, a range returns to them before it goes on.
_MAX_SKIPPED = 1000


@dataclass
class Batch:
    session: Session
    layout: Layout
    job: Job
    ledger: Ledger
    pacer: Pacer
    claimed: Range
    dry_run: bool
    # Filled in by `run`.
    rows: int = 0
    moved: bool = True
    locked_at: float = 0.0

    def __post_init__(self) -> None:
        self.checkpoint: Checkpoint = self.claimed.checkpoint
        self.kind = self.checkpoint.kind
        self.table = self.layout.tables[self.kind]
        self.key = key_ranges.key_of(self.table)
        self.keys = [self.table.sql.c[name] for name in PRIMARY_KEYS[self.kind]]
        self.version = self.session.backend.row_version()
        # The index on `owner` would serve a bare condition, and every batch would then read the whole table.
        self.wanted = self.job.wanted(self.session.backend, self.kind, self.table).is_(true())

    async def run(self) -> None:
        checkpoint, before = self.checkpoint, len(self.checkpoint.skipped)
        returning = checkpoint.at_end or before > _MAX_SKIPPED
        chosen = await (self._choose_skipped() if returning else self._choose_next())
        if returning and chosen is not None:
            # Locking first keeps a row that changes all the time from slipping away again.
            await self._start_writing()
            await self._lock(chosen, self.keys)
        columns = [*self.keys, *self.job.columns(self.session.backend, self.kind, self.table)]
        if self.version is not None:
            columns.append(self.version)
        rows = [] if chosen is None else await self.session.rows(select(*columns).where(chosen, self.wanted))
        outcomes = await self.job.decide(self.session, self.layout, self.kind, rows)
        self.rows = len(rows)
        if not self.dry_run:
            await self._start_writing()
            outcomes = await self._write(columns, rows, outcomes)
        _count(checkpoint.tally, outcomes)
        self.moved = not returning or len(checkpoint.skipped) < before
        await self.ledger.record(self.session, self.claimed)

    async def _choose_next(self) -> ColumnElement[bool] | None:
        checkpoint, above = self.checkpoint, self.checkpoint.position
        found, whole = await self._fitting(key_ranges.within(self.table, (above, checkpoint.last)))
        checkpoint.at_end = whole
        if not found:
            return None
        checkpoint.position = found[-1]
        return key_ranges.within(self.table, (above, found[-1]))

    async def _choose_skipped(self) -> ColumnElement[bool] | None:
        among, skipped = self.session.backend.among, self.checkpoint.skipped
        asked, rest = skipped[: self.pacer.rows], skipped[self.pacer.rows :]
        found, whole = await self._fitting(among(self.key, asked))
        # A key that is not found has been deleted, or no longer needs the job.
        self.checkpoint.skipped = rest if whole else [*rest, *(key for key in asked if key not in found)]
        return among(self.key, found) if found else None

    async def _fitting(self, condition: ColumnElement[bool]) -> tuple[list[str], bool]:
        """The first keys whose rows fit a batch, and whether they are all there is."""
        statement = select(self.key, self.job.size(self.session.backend, self.kind, self.table)).where(
            condition, self.wanted
        )
        sizes = await self.session.rows(statement.order_by(self.key).limit(self.pacer.rows + 1))
        found: list[str] = []
        total = 0
        for key, size in sizes[: self.pacer.rows]:
            total += size
            if found and total > MAX_BYTES:
                self.pacer.only_fitted(len(found))
                break
            found.append(key)
        return found, len(found) == len(sizes)

    async def _start_writing(self) -> None:
        if self.locked_at:
            return
        await self.pacer.take_write_turn(self.session, self.ledger)
        self.locked_at = time.monotonic()
        phase = await state.read_phase(self.session, self.layout.records)
        if phase not in self.job.phases:
            raise PhaseChangedError(self.job.name, phase)

    async def _lock(self, condition: ColumnElement[bool], columns: Sequence[Any]) -> Sequence[Any]:
        return await self.session.rows(select(*columns).where(condition).with_for_update(skip_locked=True))

    async def _write(self, columns: Sequence[Any], rows: Sequence[Any], outcomes: list[Outcome]) -> list[Outcome]:
        """Apply the changes whose rows are as they were read. Return the outcomes that count."""
        changing = {outcome.key: row for row, outcome in zip(rows, outcomes, strict=True) if outcome.change is not None}
        if not changing:
            return outcomes
        condition = self.session.backend.among(self.key, [key[0] for key in changing])
        width = len(self.keys)
        if self.version is None:
            same = {row[:width] for row in await self._lock(condition, columns) if changing.get(row[:width]) == row}
        else:
            locked = await self._lock(condition, [*self.keys, self.version])
            same = {row[:width] for row in locked if (read := changing.get(row[:width])) and read[-1] == row[-1]}
        if len(same) < len(changing):
            missed = {key[0] for key in changing if key not in same}
            self.checkpoint.skipped += missed
            outcomes = [outcome for outcome in outcomes if outcome.key[0] not in missed]
        if changes := [outcome for outcome in outcomes if outcome.change is not None]:
            await self.job.apply(self.session, self.layout, self.kind, changes)
        return outcomes


def _count(tally: Tally, outcomes: Sequence[Outcome]) -> None:
    tally.read += len(outcomes)
    counts = tally.counts
    for outcome in outcomes:
        tally.changed += outcome.change is not None
        for name in outcome.counters:
            counts[name] = counts.get(name, 0) + 1
        for note in outcome.notes:
            tally.note(note.value, outcome.key)
        if outcome.problem:
            tally.problem(outcome.problem, outcome.key)
