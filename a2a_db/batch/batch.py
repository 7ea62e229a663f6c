"""One batch: read without locks, decide, and write what is unchanged together with the checkpoint."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, Generic

from sqlalchemy import Executable, select

from a2a_db.batch.checkpoint import Checkpoint, Range
from a2a_db.batch.job import ChangeT, Context, Job, Outcome
from a2a_db.batch.ledger import Ledger, RangeLostError, TableLedger
from a2a_db.batch.pacing import Pacer
from a2a_db.batch.rows import Key
from a2a_db.batch.source import Chosen, Room, Source, is_returning
from a2a_db.batch.tally import Count, Tally
from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.db.writes import Attempt, Expect, Write, Writer
from a2a_db.errors import PhaseChangedError
from a2a_db.names import Phase
from a2a_db.records.tables import STATE
from a2a_db.schema.layout import Layout

# A row that changes all the time is never the same from a read to a write. So every third return to such rows
# locks a few of them first. If this process then goes silent, the server frees them.
_LOCK_EVERY = 3
_MOST_LOCKED = 16
_MOST_TRANSACTIONS = 4000

Apply = Callable[[Sequence[Expect], Sequence[Write]], Awaitable[Attempt]]


@dataclass
class Batch(Generic[ChangeT]):
    database: Database
    layout: Layout
    job: Job[ChangeT]
    source: Source
    writer: Writer
    ledger: Ledger
    pacer: Pacer
    held: Range
    _phase: str | None = None
    _now: datetime = datetime.min

    async def run(self) -> Range:
        """Return the range as it is afterwards. It has been recorded only if rows were written."""
        locks_first = self.held.checkpoint.misses % _LOCK_EVERY == _LOCK_EVERY - 1
        if locks_first and self.writer.can_join_transaction and is_returning(self.held.checkpoint):
            return await self.database.transact(self._run_locked)
        chosen = await self.database.read(self._read)
        return await self._settle(chosen, self.database.query, self._apply)

    async def _run_locked(self, session: Session) -> Range:
        chosen = await self._read(session, lock=True)
        await session.begin_writing()
        return await self._settle(chosen, session.rows, partial(self.writer.apply, session, in_transaction=True))

    async def _read(self, session: Session, lock: bool = False) -> Chosen:
        if isinstance(self.ledger, TableLedger):
            state, started = self.layout.records.tables.state, time.monotonic()
            statement = select(state.c.phase, session.backend.now()).where(state.c.tasks_table == self.layout.scope)
            self._phase, self._now = next(iter(await session.rows(statement)), (None, self._now))
            self.pacer.saw_round_trip(time.monotonic() - started)
            if self._phase not in self.job.phases:
                raise PhaseChangedError(self.job.name, self._phase and Phase(self._phase))
        most = min(self.pacer.rows, _MOST_LOCKED) if lock else self.pacer.rows
        return await self.source.choose(session, self.held.checkpoint, Room(most, self.pacer.size), lock=lock)

    async def _settle(
        self, chosen: Chosen, query: Callable[[Executable], Awaitable[Sequence[Any]]], apply: Apply
    ) -> Range:
        backend, kind = self.database.backend, chosen.checkpoint.kind
        context = Context(backend, self.layout, kind, query, self._now, self.writer.largest_row)
        outcomes = await self.job.decide(context, chosen.rows) if chosen.rows else []
        checkpoint = replace(chosen.checkpoint, work=chosen.checkpoint.work + self.job.work(chosen.rows, outcomes))
        pending: list[Key] = []
        while True:
            after = replace(self.held, checkpoint=self._advanced(checkpoint, outcomes, pending))
            changes = [(outcome.key, outcome.change) for outcome in outcomes if outcome.change is not None]
            if not (changes and isinstance(self.ledger, TableLedger)):
                self.pacer.finished(chosen, 0.0)
                return after
            changing, own = {key for key, _ in changes}, self.job.writes(context, changes)
            unchanged = self.source.reader.unchanged(
                [row for row in chosen.rows if row.key in changing], chosen.stretch
            )
            still_held, progress = self.ledger.as_write(after)
            state = self.layout.records.present[STATE]
            same_phase = Expect(state, ("tasks_table", "phase"), [(self.layout.scope, self._phase)], lock=False)
            attempt = await apply([still_held, same_phase, unchanged, *own.expected], [*own.writes, progress])
            if still_held in attempt.missed:
                raise RangeLostError
            if same_phase in attempt.missed:
                return self.held
            if not attempt.missed:
                self.pacer.finished(chosen, attempt.seconds)
                return self.ledger.recorded(_with_transaction(after, attempt.transaction))
            # Nothing was written. Send the batch again without the tasks that were in the way.
            missed = {row[0] for rows in attempt.missed.values() for row in rows}
            blocked = {key for key in changing if key[0] in missed} or changing
            pending += sorted(blocked)
            outcomes = [outcome for outcome in outcomes if outcome.key not in blocked]

    async def _apply(self, expected: Sequence[Expect], writes: Sequence[Write]) -> Attempt:
        if not self.database.backend.writer_pause:
            return await self.database.attempt(lambda session: self.writer.apply(session, expected, writes))
        started = 0.0

        async def in_turn(session: Session) -> Attempt:
            nonlocal started
            assert isinstance(self.ledger, TableLedger)
            await self.pacer.take_write_turn(session, self.ledger)
            started = time.monotonic()
            return await self.writer.apply(session, expected, writes, in_transaction=True)

        attempt = await self.database.transact(in_turn)
        self.pacer.saw_commit((seconds := time.monotonic() - started) - attempt.seconds)
        return replace(attempt, seconds=seconds)

    def _advanced(self, checkpoint: Checkpoint, outcomes: Sequence[Outcome[ChangeT]], missed: list[Key]) -> Checkpoint:
        before, pending = self.held.checkpoint, [*checkpoint.pending, *missed]
        in_vain = is_returning(before) and len(pending) >= len(before.pending)
        return replace(
            checkpoint,
            pending=pending,
            misses=before.misses + 1 if in_vain else 0,
            changed=checkpoint.changed + _tally([outcome for outcome in outcomes if outcome.change is not None]),
            unchanged=checkpoint.unchanged + _tally([outcome for outcome in outcomes if outcome.change is None]),
        )


def _with_transaction(held: Range, transaction: int | None) -> Range:
    """A transaction that is not noted only costs a second reading of its rows."""
    known = held.checkpoint.transactions
    if transaction is None or len(known) >= _MOST_TRANSACTIONS:
        return held
    return replace(held, checkpoint=replace(held.checkpoint, transactions=[*known, transaction]))


def _tally(outcomes: Sequence[Outcome[Any]]) -> Tally:
    tally = Tally(len(outcomes), len(outcomes) if outcomes and outcomes[0].change is not None else 0)
    for counters, rows in Counter[tuple[Count, ...]](outcome.counters for outcome in outcomes).items():
        for counter in counters:
            tally.count(counter, rows)
    for outcome in outcomes:
        for note in outcome.notes:
            tally.note(note, outcome.key)
        if outcome.problem:
            tally.problem(outcome.problem, outcome.key)
    return tally
