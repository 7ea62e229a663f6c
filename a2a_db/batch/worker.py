"""One process's share of a walk: batch after batch, from whichever range is free."""

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from a2a_db.batch import protection, replicas
from a2a_db.batch.batch import Batch
from a2a_db.batch.checkpoint import Range
from a2a_db.batch.job import Job
from a2a_db.batch.ledger import Ledger, RangeLostError
from a2a_db.batch.pacing import Pacer
from a2a_db.batch.source import Source
from a2a_db.db.database import Database
from a2a_db.db.writes import Writer
from a2a_db.errors import A2ADBError
from a2a_db.names import Kind
from a2a_db.options import BatchOptions
from a2a_db.schema.layout import Layout

# SQLAlchemy's statements are cycles that hold a batch's keys, and are too few to set off a collection.
# Those that its cache held for a while have grown old, and only a full collection frees them.
_BATCHES_PER_COLLECTION, _BATCHES_PER_FULL_COLLECTION = 8, 128
# Seconds of silence after which a range is taken from its holder, and after which a holder that only reads speaks up.
_PATIENCE = 2.0
_RECORD_INTERVAL = 0.5

Report = Callable[[Range | None], Awaitable[None]]


class OutgrownError(A2ADBError):
    """Rows are inserted into a range so fast that a walk along it might never end."""


async def work(
    database: Database, layout: Layout, job: Job[Any], ledger: Ledger, options: BatchOptions, report: Report
) -> None:
    """Return when every range is done, by this process or another, or when the walk has been removed."""
    writer = await protection.open_writer(database, layout, options)
    sources = {
        kind: await Source.open(database, layout, job, kind, None if options.dry_run else writer)
        for kind in job.kinds(layout)
    }
    async with replicas.watching(database, options) as watched:
        pacer = Pacer(writer.lock_hold, writer.batch_bytes, options.max_rate)
        await _Worker(database, layout, job, ledger, writer, sources, pacer, watched, report).run()


@dataclass
class _Worker:
    database: Database
    layout: Layout
    job: Job[Any]
    ledger: Ledger
    writer: Writer
    sources: dict[Kind, Source]
    pacer: Pacer
    replicas: replicas.Replicas
    report: Report
    _batches: int = 0
    _batch_seconds: float = 0.0
    _moved_at: float = field(default_factory=time.monotonic)

    @property
    def _patience(self) -> float:
        """Where batches are slow, a holder that seems silent is probably at work."""
        return max(_PATIENCE, min(3 * self._batch_seconds, self.database.target.deadline / 2))

    async def run(self) -> None:
        done_rows = -1
        while True:
            start = 0
            while held := await self.ledger.claim(self.database, start, self._patience):
                with suppress(RangeLostError):
                    await self._work_through(held)
                start = held.number + 1
            standing = await self.ledger.standing(self.database)
            if standing is None or not standing.open_ranges:
                return
            if standing.done_rows != done_rows:
                done_rows, self._moved_at = standing.done_rows, time.monotonic()
            silent = await self.database.clear_the_way()
            if (waited := time.monotonic() - self._moved_at) > self.database.target.deadline:
                await self._give_up(silent)
            await self.report(None)
            await asyncio.sleep(min(0.02 + waited / 4, 0.5))

    async def _work_through(self, held: Range) -> None:
        """Go on until the range is done, or has nothing left but rows that others hold."""
        source, recorded_at = self.sources[held.checkpoint.kind], time.monotonic()
        while True:
            batches, held = held.batches, await self._next_batch(source, held)
            checkpoint, now = held.checkpoint, time.monotonic()
            held = replace(held, done=checkpoint.at_end and not checkpoint.pending)
            outgrown = source.order.takes_inserts and not checkpoint.at_end and checkpoint.read > held.rows * 1.5 + 100
            stops = held.done or checkpoint.misses > 0 or outgrown
            if held.batches != batches:
                recorded_at = now
            if stops or now - recorded_at > _RECORD_INTERVAL:
                held, recorded_at = await self.ledger.record(self.database, held), now
            if not checkpoint.misses:
                self._moved_at = now
            await self.report(held)
            if outgrown:
                raise OutgrownError
            if stops:
                return

    async def _next_batch(self, source: Source, held: Range) -> Range:
        paused_at = time.monotonic()
        await self.replicas.wait()
        started = time.monotonic()
        # The wait for replicas has a deadline of its own.
        self._moved_at += started - paused_at
        self._batches += 1
        if self._batches % _BATCHES_PER_COLLECTION == 0:
            gc.collect(1 if self._batches % _BATCHES_PER_FULL_COLLECTION else 2)
        try:
            await self.pacer.wait()
            return await Batch(
                self.database, self.layout, self.job, source, self.writer, self.ledger, self.pacer, held
            ).run()
        finally:
            self._batch_seconds = time.monotonic() - started

    async def _give_up(self, silent: list[str]) -> None:
        ranges = await self.ledger.ranges(self.database)
        stuck = [repr("/".join(key)) for item in ranges if item.checkpoint.misses for key in item.checkpoint.pending]
        cause = f"another session keeps {', '.join(stuck[:5])} locked" if stuck else "another run has stalled"
        cause += f" (a2a-db has gone silent in {', '.join(silent)})" if silent else ""
        raise A2ADBError(f"Gave up after {self.database.target.deadline:g} s: {cause}. Run again to resume.")
