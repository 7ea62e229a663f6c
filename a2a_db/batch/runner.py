"""Running a job until every row that existed when the run began has been looked at since."""

import logging
import time
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from a2a_db.batch.job import Job
from a2a_db.batch.tally import Count, Tally, Work
from a2a_db.batch.walk import Seen, Walk
from a2a_db.db.database import Database
from a2a_db.errors import A2ADBError, PhaseChangedError
from a2a_db.names import Kind
from a2a_db.options import BatchOptions
from a2a_db.records import state
from a2a_db.schema.layout import Layout

log = logging.getLogger(__name__)

_MOST_REWRITES = 2


@dataclass
class Run:
    tallies: dict[Kind, Tally]
    # Rows without a label that were inserted during the run, and that it came across.
    unlabelled_arrivals: int = 0
    # Of its last walk: how long that took, and what the job foretold.
    seconds: float = 0.0
    work: dict[Kind, Work] = field(default_factory=dict)

    def total(self, counter: Count) -> int:
        return sum(tally.counts.get(counter, 0) for tally in self.tallies.values())


async def run(database: Database, layout: Layout, job: Job[Any], options: BatchOptions) -> Run:
    """A checkpoint says where to go on, and never what is done: rows arrive and move, and tables are restored.

    So a run that finishes an earlier walk, or whose table is rewritten under it, walks once more.
    """
    [(began,)] = await database.query(select(database.backend.now()))
    result: Run | None = None
    rewrites = 0
    while True:
        walk, started = Walk(database, layout, job, options), time.monotonic()
        if (seen := await walk.take(began)) is None:
            phase = await database.read(lambda session: state.read_phase(session, layout.records))
            if phase not in job.phases:
                raise PhaseChangedError(job.name, phase)
            continue
        if result is None:
            result = Run({kind: seen.tally(kind) for kind in job.kinds(layout)})
        else:
            _add_later_walk(result, seen, dry_run=options.dry_run)
        result.unlabelled_arrivals += seen.unlabelled_arrivals
        if seen.is_complete:
            result.seconds, result.work = time.monotonic() - started, seen.work
            return result
        if (rewrites := rewrites + (not walk.is_resumed)) > _MOST_REWRITES:
            raise A2ADBError(
                f"Gave up: the table was rewritten {rewrites} times under this run, as by VACUUM FULL or pg_repack. "
                "Pause that, and run again to resume."
            )
        cause = "An earlier run was under way" if walk.is_resumed else "The table was rewritten under this run"
        log.info("%s, so %s looks at every row once more.", cause, job.name)


def _add_later_walk(result: Run, seen: Seen, *, dry_run: bool) -> None:
    """It adds the rows that it wrote, and has the last word on what is left to do."""
    for kind, total in result.tallies.items():
        latest = seen.tally(kind)
        if dry_run:
            result.tallies[kind] = latest
            continue
        total.add(seen.changed.get(kind, Tally()))
        total.problems = latest.problems
        total.counts.pop(Count.UNOWNED, None)
        if unowned := latest.counts.get(Count.UNOWNED):
            total.count(Count.UNOWNED, unowned)
