"""Reading every row and writing nothing: dry runs of the two conversions."""

from dataclasses import dataclass, replace

from a2a_db.batch import runner
from a2a_db.db.database import Database
from a2a_db.jobs.convert import Contract, Rollback
from a2a_db.options import BatchOptions
from a2a_db.originals import quarantined
from a2a_db.schema.layout import Layout


@dataclass
class _ForV10(Contract):
    name = "check"


@dataclass
class _ForV03(Rollback):
    name = "check"


async def for_v10(database: Database, layout: Layout, options: BatchOptions) -> runner.Run:
    """What 1.x could not read, or would change."""
    job = _ForV10(options.encryption_keys, options.assume_timezone)
    return await runner.run(database, layout, job, replace(options, dry_run=True))


async def for_v03(database: Database, layout: Layout, options: BatchOptions, *, rollback: bool = False) -> runner.Run:
    """What 0.3 could not read. For a `rollback`, that includes the quarantined rows which it would bring back."""
    job = _ForV03(options.encryption_keys, options.assume_timezone)
    run = await runner.run(database, layout, job, replace(options, dry_run=True))
    if rollback:
        await quarantined.bring_back(database, layout, job, run, dry_run=True)
    return run
