"""`a2a-db status`"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import case, func, select

from a2a_db.checks import fleet, inquiry
from a2a_db.checks.findings import Finding, Level, blinded, blockers, worst_first
from a2a_db.checks.rows import of_rows
from a2a_db.checks.situation import Situation
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.target import Target
from a2a_db.names import Kind, Phase
from a2a_db.phases import census
from a2a_db.phases.advice import advise
from a2a_db.phases.census import RowCounts
from a2a_db.records import originals, state
from a2a_db.records.instances import Instance
from a2a_db.records.tables import RANGES
from a2a_db.schema import inspection
from a2a_db.schema.layout import Layout
from a2a_db.schema.phase import current_phase

_BLOCKED = "Clear the blockers, then run `a2a-db status` again."


@dataclass
class JobProgress:
    job: str
    done_rows: int
    planned_rows: int
    seconds_ago: float


@dataclass
class Status:
    database: str
    schema: str | None
    tasks_table: str
    phase: Phase | None
    phase_since: datetime | None
    revisions: list[str]
    missing: list[str]
    guarded: bool
    tables: dict[str, RowCounts]
    instances: list[Instance]
    originals: int
    quarantined: int
    unfinished: list[JobProgress]
    findings: list[Finding]
    next_step: str

    @property
    def fleet(self) -> Counter[tuple[str, str]]:
        """How many processes there are of each SDK version and write format."""
        return Counter((i.sdk_version, i.write_format) for i in {i.process: i for i in self.instances}.values())

    @property
    def needs_attention(self) -> bool:
        return any(finding.level is not Level.INFO for finding in self.findings)


async def status(target: Target) -> Status:
    """Where the database stands. Quick at any size, because large tables are sampled."""
    async with connect(target) as database:
        return await describe(database, await inspection.load(database))


async def describe(database: Database, layout: Layout) -> Status:
    instances = await fleet.seen_instances(database, layout, layout.row_kinds)
    phase, agent = await current_phase(database, layout), await state.recorded(database, layout.records)
    findings = await inquiry.find(Situation(database, layout, None))
    counts = {} if blinded(findings) else await census.take(database, layout)
    totals = census.totals(counts)
    if counts and not totals.plain_v10(layout):
        findings += of_rows(phase, totals, findings)
    return Status(
        database=database.address,
        schema=layout.schema,
        tasks_table=layout.scope,
        phase=phase,
        phase_since=agent.changed_at if agent and phase else None,
        revisions=layout.stamps,
        missing=layout.missing(),
        guarded=Kind.TASKS in layout.tables and layout.tables[Kind.TASKS].guarded,
        tables={layout.name(kind): count for kind, count in counts.items()},
        instances=instances,
        originals=await originals.count(database, layout.records),
        quarantined=await originals.count_quarantined(database, layout.records),
        unfinished=await _unfinished(database, layout),
        findings=worst_first(findings),
        next_step=_BLOCKED if blockers(findings) else await advise(database, layout),
    )


async def _unfinished(database: Database, layout: Layout) -> list[JobProgress]:
    if RANGES not in layout.records.present:
        return []
    c = layout.records.tables.ranges.c
    runs = select(
        c.job,
        func.sum(c.done_rows).label("done_rows"),
        func.sum(c.planned_rows).label("planned_rows"),
        func.sum(case((c.done, 0), else_=1)).label("open_ranges"),
        func.max(c.updated_at).label("updated_at"),
    )
    rows = await database.query(runs.where(c.tasks_table == layout.scope).group_by(c.run_id, c.job))
    [(now,)] = await database.query(select(database.backend.now()))
    latest = {run.job: run for run in sorted(rows, key=lambda run: run.updated_at)}
    return [
        JobProgress(run.job, int(run.done_rows), int(run.planned_rows), (now - run.updated_at).total_seconds())
        for run in latest.values()
        if run.open_ranges
    ]
