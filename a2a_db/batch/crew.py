"""Working through a ledger's ranges in this process and its helpers."""

import asyncio
import os
import time
from dataclasses import replace
from typing import Any

from a2a_db.batch import helper
from a2a_db.batch.checkpoint import Range
from a2a_db.batch.job import Job
from a2a_db.batch.ledger import Ledger, MemoryLedger, TableLedger
from a2a_db.batch.worker import work
from a2a_db.db.database import Database
from a2a_db.options import BatchOptions
from a2a_db.schema.layout import Layout

# With fewer ranges than this, the work is done before another process has started.
_RANGES_PER_HELPER = 3
_REPORT_INTERVAL = 0.25


def _processes(database: Database, options: BatchOptions, ranges: int) -> int:
    if not isinstance(database.target.database, str):
        return 1
    return min(options.workers or min(os.cpu_count() or 1, 2), 1 + ranges // _RANGES_PER_HELPER)


async def share_out(database: Database, layout: Layout, job: Job[Any], ledger: Ledger, options: BatchOptions) -> None:
    standing = await ledger.standing(database)
    rows_left = standing.planned_rows - standing.done_rows if standing else 0
    count = _processes(database, options, standing.open_ranges if standing and rows_left else 0)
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
            if now := await ledger.standing(database):
                options.progress(job.name, now.done_rows, now.planned_rows)

    shares: list[str | list[Range]]
    if isinstance(ledger, TableLedger):
        shares = [ledger.run_id] * count
    else:
        ranges = await ledger.ranges(database)
        shares = [ranges[number::count] for number in range(count)]
    orders = [helper.Orders(database.target, job, share, part) for part in shares[1:]]
    helpers = [asyncio.ensure_future(helper.run(order, note)) for order in orders]
    try:
        if count > 1 and not isinstance(shares[0], str):
            await work(database, layout, job, MemoryLedger(shares[0]), share, report)
            while (await asyncio.wait(helpers, timeout=_REPORT_INTERVAL))[1]:
                await report(None)
        # In a dry run with helpers, only what a failed one left is still to do here.
        await work(database, layout, job, ledger, share, report)
        await report(None, last=True)
    finally:
        for task in helpers:
            task.cancel()
        await asyncio.gather(*helpers, return_exceptions=True)
