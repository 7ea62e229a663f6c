"""Converting the rows in one direction, and adding up what every pass over them did."""

from dataclasses import replace
from datetime import datetime

from a2a_db.batch import runner, scans
from a2a_db.batch.tally import PROBLEM_IDS, Count, Rows, Tally
from a2a_db.db.database import Database
from a2a_db.formats import V03, V10
from a2a_db.jobs.columns import labelled
from a2a_db.jobs.content import WRITE_COUNTERS
from a2a_db.jobs.convert import Convert, Rollback
from a2a_db.options import BatchOptions
from a2a_db.originals import quarantined
from a2a_db.phases import writers
from a2a_db.phases.evidence import Evidence
from a2a_db.schema.layout import Layout


class Conversion:
    def __init__(self, database: Database, layout: Layout, job: Convert, options: BatchOptions) -> None:
        self._database, self._layout, self._job, self._options = database, layout, job, options
        self._tables = [layout.tables[kind] for kind in job.kinds(layout)]
        self.total = runner.Run({kind: Tally() for kind in job.kinds(layout)})

    async def run(self, since: datetime | None, *, leftovers: bool = False) -> Evidence:
        job = replace(self._job, since=since, leftovers=leftovers)
        self.total = await runner.run(self._database, self._layout, job, self._options)
        if isinstance(job, Rollback):
            await quarantined.bring_back(self._database, self._layout, job, self.total, dry_run=self._options.dry_run)
            return Evidence()
        return writers.old_writer(Rows(self.total.unlabelled_arrivals))

    async def find_v03_inserts(self) -> Evidence:
        counts = [await scans.count(self._database, t, t.sql.c.protocol_version.is_(None)) for t in self._tables]
        return writers.old_writer(Rows(sum(counts)))

    async def sweep(self, since: datetime | None) -> Evidence:
        database, to_v10 = self._database, self._job.to_v10
        if not any([await scans.count(database, table, labelled(table, v10=not to_v10)) for table in self._tables]):
            return Evidence()
        # These stay as they are: converted, they would tell nothing to the next run if this one were killed.
        if to_v10 and (inserts := await self.find_v03_inserts()).of_v03:
            return inserts
        job = replace(self._job, since=since, leftovers=True)
        run = await runner.run(database, self._layout, job, replace(self._options, progress=None))
        for kind, tally in run.tallies.items():
            _add_sweep(self.total.tallies[kind], tally)
        unlabelled = run.total(Count.UNLABELLED) if to_v10 else 0
        stragglers = Rows(max(run.total(Count.REWRITTEN) - unlabelled, 0))
        return writers.old_writer(Rows(unlabelled)) + writers.unswitched_writer(stragglers, V03 if to_v10 else V10)


def _add_sweep(total: Tally, sweep: Tally) -> None:
    """A sweep meets the undecided rows again, so only what it wrote, and problems not yet listed, are added."""
    written = {name: count for name, count in sweep.counts.items() if name in WRITE_COUNTERS}
    total.add(Tally(sweep.changed, sweep.changed, written, sweep.notes))
    for kind, rows in sweep.problems.items():
        known = total.problems.setdefault(kind, Rows())
        ids = list(dict.fromkeys([*known.ids, *rows.ids]))
        # A list that was cut short cannot show which ids are new.
        found = len(ids) if known.count == len(known.ids) else known.count
        known.count, known.ids = max(found, rows.count), ids[:PROBLEM_IDS]
