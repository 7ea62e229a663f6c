"""Bringing back the rows that `contract --quarantine` moved aside."""

from a2a_db.batch.rows import Row
from a2a_db.batch.runner import Run
from a2a_db.batch.tally import Count, Tally
from a2a_db.db.database import Database
from a2a_db.formats import V03
from a2a_db.formats.notes import Note
from a2a_db.jobs.convert import Contract, Rollback
from a2a_db.jobs.rows import FORMATS
from a2a_db.options import BatchOptions
from a2a_db.originals import restore
from a2a_db.schema.layout import Layout


async def bring_back(database: Database, layout: Layout, job: Rollback, run: Run, *, dry_run: bool = False) -> None:
    """Add them to the run's tallies too. If the job itself quarantines, those that 0.3 cannot read stay aside."""
    restorer = await restore.Restorer.open(database, layout, BatchOptions(dry_run=dry_run))
    c = layout.records.tables.originals.c
    async for original in restore.each(database, layout, c.replaced_by.is_(None) & (c.saved_by == Contract.name)):
        row = Row(original.key, None, V03, None, original.content)
        readable = FORMATS[original.kind](job.encryption_keys, job.zone).v03_reads(row)
        if original.kind not in run.tallies or (job.quarantine and not readable):
            continue
        tally = run.tallies[original.kind]
        tally.read += 1
        if await restorer.restore(original, dry_run=dry_run):
            tally.problem(Note.ID_TAKEN, original.key)
            continue
        tally.add(Tally(changed=1, counts={Count.RESTORED.value: 1}))
        if not readable:
            tally.problem(Note(original.reason), original.key)
