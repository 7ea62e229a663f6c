"""Reading every row and writing nothing: dry runs of the two conversions."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from a2a_db.batch import runner
from a2a_db.batch.job import Outcome
from a2a_db.batch.rows import Row
from a2a_db.batch.tally import Work
from a2a_db.db.database import Database
from a2a_db.formats.notes import REPAIRS
from a2a_db.jobs.changes import Change
from a2a_db.jobs.content import size_of
from a2a_db.jobs.convert import Contract, Rollback
from a2a_db.jobs.migrate import needs_relabelling
from a2a_db.jobs.rows import as_bytes
from a2a_db.options import BatchOptions
from a2a_db.originals import quarantined
from a2a_db.schema.layout import Layout

# PostgreSQL compresses a row above this size, and keeps at most this much of it in the table's own pages.
_COMPRESSED_ABOVE = 2000
# How much larger its result is than zlib's.
_LZ4_OVER_ZLIB = 1.35


@dataclass
class _ForV10(Contract):
    name = "check"
    # Whether to foretell the work of `migrate`, which writes only some of the rows that `contract` does.
    for_migrate: bool = False

    def work(self, rows: Sequence[Row], outcomes: Sequence[Outcome[Change]]) -> Work:
        changes = [
            (row, outcome.change, outcome.notes) for row, outcome in zip(rows, outcomes, strict=True) if outcome.change
        ]
        if not self.for_migrate:
            return _work((row, change) for row, change, _ in changes)
        repaired = ((row, change) for row, change, notes in changes if REPAIRS.intersection(notes))
        relabelled = (
            (row, Change(change.label, change.last_updated))
            for row, change, notes in changes
            if not REPAIRS.intersection(notes) and needs_relabelling(row, notes, change.last_updated)
        )
        return _work(repaired) + _work(relabelled)


@dataclass
class _ForV03(Rollback):
    name = "check"

    def work(self, rows: Sequence[Row], outcomes: Sequence[Outcome[Change]]) -> Work:
        return _work((row, outcome.change) for row, outcome in zip(rows, outcomes, strict=True) if outcome.change)


def _work(changes: Iterable[tuple[Row, Change]]) -> Work:
    rows = row_bytes = sent = saved = small = large = 0
    sample = b""
    for row, change in changes:
        size = size_of(row.raw)
        original, new = size if change.original else 0, size_of(change.content or ())
        rows, row_bytes, sent, saved = rows + 1, row_bytes + size, sent + new + original, saved + original
        if new + original <= _COMPRESSED_ABOVE:
            small += new + original or min(size, _COMPRESSED_ABOVE * 3 // 4)
        else:
            large += new + original
            sample = sample or b"".join(as_bytes(value)[:50_000] for value in change.content or row.raw)
    ratio = min(_LZ4_OVER_ZLIB * len(zlib.compress(sample, 1)) / max(len(sample), 1), 1)
    return Work(rows, row_bytes, sent, saved, small + int(large * ratio))


async def for_v10(database: Database, layout: Layout, options: BatchOptions, *, migrate: bool = False) -> runner.Run:
    """What 1.x could not read, or would change."""
    job = _ForV10(options.encryption_keys, options.assume_timezone, for_migrate=migrate)
    return await runner.run(database, layout, job, replace(options, dry_run=True))


async def for_v03(database: Database, layout: Layout, options: BatchOptions, *, rollback: bool = False) -> runner.Run:
    """What 0.3 could not read. For a `rollback`, that includes the quarantined rows which it would bring back."""
    job = _ForV03(options.encryption_keys, options.assume_timezone)
    run = await runner.run(database, layout, job, replace(options, dry_run=True))
    if rollback:
        await quarantined.bring_back(database, layout, job, run, dry_run=True)
    return run
