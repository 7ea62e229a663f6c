"""One walk over a job's rows: through the planned ranges, and then to the rows that those may have missed."""

import itertools
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlalchemy import select

from a2a_db.batch import crew, scratch
from a2a_db.batch.checkpoint import Checkpoint, Range
from a2a_db.batch.job import Job
from a2a_db.batch.ledger import Ledger, MemoryLedger
from a2a_db.batch.source import MAX_PENDING, Source
from a2a_db.batch.tally import Count, Tally, Work
from a2a_db.batch.walks import Walks
from a2a_db.batch.worker import OutgrownError
from a2a_db.db import bulk
from a2a_db.db.database import Database
from a2a_db.names import Kind
from a2a_db.options import BatchOptions
from a2a_db.schema.layout import Layout

# Rows that are found by a list of keys are worked through in ledgers of this many ranges.
_LISTED_RANGES = 50


@dataclass
class Seen:
    """What one walk saw."""

    changed: dict[Kind, Tally] = field(default_factory=dict)
    unchanged: dict[Kind, Tally] = field(default_factory=dict)
    work: dict[Kind, Work] = field(default_factory=dict)
    # Whether it looked at every row that existed when the run began, and did so since then.
    is_complete: bool = False
    # How many more rows without a label it met than there were when it was planned.
    unlabelled_arrivals: int = 0

    def add(self, ranges: Sequence[Range]) -> None:
        for checkpoint in (item.checkpoint for item in ranges):
            self.changed.setdefault(checkpoint.kind, Tally()).add(checkpoint.changed)
            self.unchanged.setdefault(checkpoint.kind, Tally()).add(checkpoint.unchanged)
            self.work[checkpoint.kind] = self.work.get(checkpoint.kind, Work()) + checkpoint.work

    def tally(self, kind: Kind) -> Tally:
        return self.changed.get(kind, Tally()) + self.unchanged.get(kind, Tally())


class Walk:
    def __init__(self, database: Database, layout: Layout, job: Job[Any], options: BatchOptions) -> None:
        self._database, self._layout, self._job, self._options = database, layout, job, options
        self._walks = Walks(database, layout.records, job.name, (job.kinds(layout), job.settings()))
        self._seen = Seen()
        # Whether another process planned the walk, and did so before this run began.
        self.is_resumed = False

    async def take(self, began: datetime) -> Seen | None:
        """Join the walk that is under way, or start one. Return None if another run removes it."""
        database, job, seen = self._database, self._job, self._seen
        sources = {kind: await Source.open(database, self._layout, job, kind) for kind in job.kinds(self._layout)}
        ledger: Ledger | None = None if self._options.dry_run else await self._walks.under_way()
        planned_at = None
        if ledger is None:
            [(planned_at,)] = await database.query(select(database.backend.now()))
            if not (ranges := await self._plan(sources, planned_at)):
                return Seen(is_complete=True)
            ledger = await self._ledger_of(ranges, shared=True)
        async with AsyncExitStack() as stack:
            for table in (source.reader.table for source in sources.values()):
                if not self._options.dry_run and await bulk.vacuums(database, table):
                    await stack.enter_async_context(bulk.vacuuming(database, table))
            # What is left of a walk that is outgrown is caught up with below.
            with suppress(OutgrownError):
                await crew.share_out(database, self._layout, job, ledger, self._options)
        if not (ranges := await ledger.ranges(database)):
            return None
        seen.add(ranges)
        first = {item.checkpoint.kind: item.checkpoint for item in reversed(ranges)}
        self.is_resumed = (since := ranges[0].checkpoint.planned_at) != planned_at and since <= began
        if not self.is_resumed and not await self._catch_up(sources, ranges):
            return None
        if not all(item.done for item in ranges):
            await ledger.remove(database)
        seen.is_complete = not self.is_resumed
        for kind, checkpoint in first.items():
            seen.is_complete &= await sources[kind].order.is_intact(database, checkpoint.origin)
            if not self.is_resumed and checkpoint.origin.unlabelled is not None:
                met = seen.tally(kind).counts.get(Count.UNLABELLED, 0)
                seen.unlabelled_arrivals += max(met - checkpoint.origin.unlabelled, 0)
        return seen

    async def _plan(self, sources: dict[Kind, Source], now: datetime) -> list[Range]:
        ranges: list[Range] = []
        for kind, source in sources.items():
            plan = await source.plan(self._database)
            for span in plan.spans:
                ranges.append(Range(len(ranges), span.rows, Checkpoint(kind, now, plan.origin, span, span.after)))
        return ranges

    async def _ledger_of(self, ranges: Sequence[Range], *, shared: bool) -> Ledger:
        return MemoryLedger(ranges) if self._options.dry_run else await self._walks.start(ranges, shared=shared)

    async def _catch_up(self, sources: dict[Kind, Source], ranges: Sequence[Range]) -> bool:
        """List the rows that the ranges did not get to, and work through those by their keys.

        A list is not upset by rows that move or arrive, so this ends however busy the table is.
        """
        database = self._database
        for kind, source in sources.items():
            if not (of_kind := [item for item in ranges if item.checkpoint.kind is kind]):
                continue
            ours = {transaction for item in of_kind for transaction in item.checkpoint.transactions}
            with scratch.file() as file:
                keys = scratch.KeyList(file)
                await source.order.find_moved(database, of_kind[0].checkpoint.origin, source.wanted, ours, keys)
                for checkpoint in (item.checkpoint for item in of_kind if not item.done):
                    await self._list_rest(source, checkpoint, keys)
                if not await self._work_by_key(of_kind[0].checkpoint, keys):
                    return False
        return True

    async def _list_rest(self, source: Source, checkpoint: Checkpoint, keys: scratch.KeyList) -> None:
        keys.extend(checkpoint.pending)
        if checkpoint.span and not checkpoint.at_end:
            async for part in source.order.parts(self._database, 5000, checkpoint.position, checkpoint.span.last):
                keys.extend(await self._database.query(select(*source.reader.key).where(part, source.wanted)))

    async def _work_by_key(self, like: Checkpoint, keys: scratch.KeyList) -> bool:
        remaining, options = iter(keys), replace(self._options, progress=None)
        lists = iter(lambda: list(itertools.islice(remaining, MAX_PENDING)), [])
        while ranges := [
            Range(number, len(pending), Checkpoint(like.kind, like.planned_at, like.origin, pending=pending))
            for number, pending in enumerate(itertools.islice(lists, _LISTED_RANGES))
        ]:
            ledger = await self._ledger_of(ranges, shared=False)
            await crew.share_out(self._database, self._layout, self._job, ledger, options)
            if not (finished := await ledger.ranges(self._database)):
                return False
            self._seen.add(finished)
            await ledger.remove(self._database)
        return True
