"""Bringing back the rows that `contract --quarantine` moved aside."""

from functools import partial

from a2a_db.batch.runner import Run
from a2a_db.batch.tally import Tally
from a2a_db.db.database import Database
from a2a_db.formats import V03
from a2a_db.formats.notes import Note
from a2a_db.jobs.convert import Contract, Rollback
from a2a_db.jobs.rows import FORMATS, Row
from a2a_db.originals import restore
from a2a_db.schema.layout import Layout


async def bring_back(database: Database, layout: Layout, job: Rollback, run: Run, *, dry_run: bool = False) -> None:
    """Add them to the run's tallies too. If the job itself quarantines, those that 0.3 cannot read stay aside."""
    c = layout.records.tables.originals.c
    async for original in restore.each(database, layout, c.replaced_by.is_(None) & (c.saved_by == Contract.name)):
        row = Row(original.key, None, V03, None, original.content)
        readable = FORMATS[original.kind](job.encryption_keys, job.zone).v03_reads(row)
        if original.kind not in run.tallies or (job.quarantine and not readable):
            continue
        tally = run.tallies[original.kind]
        tally.read += 1
        if dry_run:
            taken = bool(await database.read(partial(restore.present_row, layout=layout, original=original)))
        else:
            taken = bool(await database.write(partial(restore.restore, layout=layout, original=original)))
        if taken:
            tally.problem(Note.ID_TAKEN.value, original.key)
            continue
        tally.add(Tally(changed=1, counts={"restored": 1}))
        if not readable:
            tally.problem(original.reason, original.key)
