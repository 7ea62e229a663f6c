"""One process's share of a run: batch after batch, from whichever range is free."""

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from a2a_db.batch.batch import Batch
from a2a_db.batch.job import Job
from a2a_db.batch.ledger import Ledger, Range
from a2a_db.batch.pacing import Pacer
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.db.target import Target
from a2a_db.errors import A2ADBError
from a2a_db.options import BatchOptions
from a2a_db.schema.layout import Layout

# SQLAlchemy's statements are cycles that hold a batch's keys, and are too few to set off a collection.
_BATCHES_PER_COLLECTION = 64


async def work(
    database: Database,
    layout: Layout,
    job: Job,
    ledger: Ledger,
    options: BatchOptions,
    after_batch: Callable[[Range | None], Awaitable[None]],
) -> None:
    """Return when every range is done, by this process or another, or when the run has been removed."""
    async with AsyncExitStack() as stack:
        replicas = [
            await stack.enter_async_context(connect(Target(url, deadline=database.target.deadline)))
            for url in options.replica_urls
        ]
        pacer = Pacer(database, replicas, options)
        start, moved_at, others_done = 0, time.monotonic(), -1
        stuck: list[str] = []
        batches = 0

        async def next_batch(session: Session) -> Batch | None:
            if (claimed := await ledger.claim(session, start)) is None:
                return None
            batch = Batch(session, layout, job, ledger, pacer, claimed, options.dry_run)
            await batch.run()
            return batch

        while True:
            await pacer.wait()
            if batch := await database.transact(next_batch):
                pacer.finished(batch.rows, batch.locked_at)
                if (batches := batches + 1) % _BATCHES_PER_COLLECTION == 0:
                    gc.collect()
                # A range with nothing left but locked rows waits for the next round.
                start = batch.claimed.number + (not batch.moved)
                if batch.moved:
                    moved_at = time.monotonic()
                else:
                    stuck = batch.checkpoint.skipped
                await after_batch(batch.claimed)
                continue
            standing = await database.read(ledger.standing)
            if standing is None or not standing.open_ranges:
                return
            if standing.done_rows != others_done:
                others_done, moved_at = standing.done_rows, time.monotonic()
            waited = time.monotonic() - moved_at
            if waited > database.target.deadline:
                cause = (
                    f"another session keeps {', '.join(map(repr, stuck[:5]))} locked"
                    if stuck
                    else "another run has stalled"
                )
                raise A2ADBError(f"Gave up after {database.target.deadline:g} s: {cause}. Run again to resume.")
            start = 0
            await after_batch(None)
            await asyncio.sleep(min(0.02 + waited / 4, 1))
