"""Running a job over all its rows, in this process and its helpers."""

import asyncio
import logging
import os
import time
from dataclasses import dataclass, replace

from a2a_db.batch import helper
from a2a_db.batch.job import Job
from a2a_db.batch.ledger import Ledger, MemoryLedger, Range, TableLedger, join_or_start, plan_ranges
from a2a_db.batch.tally import Tally
from a2a_db.batch.worker import work
from a2a_db.db.database import Database
from a2a_db.db.registry import catalog_for
from a2a_db.errors import PhaseChangedError, UsageError
from a2a_db.names import Kind
from a2a_db.options import BatchOptions
from a2a_db.records import state
from a2a_db.schema.layout import Layout

log = logging.getLogger(__name__)

# Below this many rows, the work is done before another process has started.
_ROWS_PER_HELPER = 3000
_REPORT_INTERVAL = 0.25


@dataclass
class Run:
    tallies: dict[Kind, Tally]
    resumed: bool = False

    def total(self, counter: str) -> int:
        return sum(tally.counts.get(counter, 0) for tally in self.tallies.values())


async def run(database: Database, layout: Layout, job: Job, options: BatchOptions) -> Run:
    result = Run({kind: Tally() for kind in job.kinds(layout)})
    while True:
        ledger: Ledger | None
        if options.dry_run:
            ledger = MemoryLedger(await plan_ranges(database, layout, job))
        else:
            ledger, result.resumed = await join_or_start(database, layout, job)
        if ledger is None:
            return result
        if result.resumed:
            log.info("Joining the %s run that was under way.", job.name)
        await _share_out(database, layout, job, ledger, options)
        ranges = await database.read(ledger.ranges)
        if ranges or options.dry_run:
            for item in ranges:
                result.tallies[item.checkpoint.kind].add(item.checkpoint.tally)
            return result
        # The run was removed: by an opposite run, or because it was paused for long.
        phase = await database.read(lambda session: state.read_phase(session, layout.records))
        if phase not in job.phases:
            raise PhaseChangedError(job.name, phase)


async def check_replicas(database: Database, options: BatchOptions) -> None:
    """Find out before the first write whether the lag can be read at all."""
    if options.replica_urls and options.max_replica_lag is None:
        raise UsageError("--replica-url needs --max-replica-lag.")
    if options.max_replica_lag is not None and not options.replica_urls:
        await database.attempt(lambda session: catalog_for(session.backend).replica_lag(session, on_replica=False))


def _processes(database: Database, options: BatchOptions, rows: int) -> int:
    if not isinstance(database.target.database, str) or (database.backend.writer_pause and not options.dry_run):
        return 1
    return min(options.workers or min(os.cpu_count() or 1, 2), 1 + rows // _ROWS_PER_HELPER)


async def _share_out(database: Database, layout: Layout, job: Job, ledger: Ledger, options: BatchOptions) -> None:
    standing = await database.read(ledger.standing)
    count = _processes(database, options, standing.planned_rows - standing.done_rows if standing else 0)
    share = replace(options, progress=None, max_rate=options.max_rate and options.max_rate / count)
    reported = 0.0

    def note(item: Range) -> None:
        if isinstance(ledger, MemoryLedger):
            ledger.by_number[item.number] = item

    async def report(item: Range | None, *, last: bool = False) -> None:
        nonlocal reported
        if item:
            note(item)
        if options.progress and (last or time.monotonic() - reported > _REPORT_INTERVAL):
            reported = time.monotonic()
            if now := await database.read(ledger.standing):
                options.progress(job.name, now.done_rows, now.planned_rows)

    shares: list[str | list[Range]]
    if isinstance(ledger, TableLedger):
        shares = [ledger.run_id] * count
    else:
        ranges = await database.read(ledger.ranges)
        shares = [ranges[number::count] for number in range(count)]
    orders = [helper.Orders(database.target, job, share, part) for part in shares[1:]]
    helpers = [asyncio.ensure_future(helper.run(order, note)) for order in orders]
    try:
        if not isinstance(shares[0], str):
            await work(database, layout, job, MemoryLedger(shares[0]), share, report)
            while helpers and (await asyncio.wait(helpers, timeout=_REPORT_INTERVAL))[1]:
                await report(None)
        # In a dry run, only what a failed helper left is still to do here.
        await work(database, layout, job, ledger, share, report)
        await report(None, last=True)
    finally:
        for task in helpers:
            task.cancel()
        await asyncio.gather(*helpers, return_exceptions=True)
