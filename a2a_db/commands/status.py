"""`a2a-db status`"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import case, func, null, select, true

from a2a_db.batch import scans
from a2a_db.checks import fleet, inquiry
from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.rows import of_rows
from a2a_db.checks.situation import Situation
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.registry import catalog_for
from a2a_db.db.session import Session
from a2a_db.db.target import Target
from a2a_db.formats import V10
from a2a_db.names import Kind, Phase
from a2a_db.owners import ownership
from a2a_db.phases.advice import advice_for
from a2a_db.phases.watch import written_by_v03
from a2a_db.records import originals, state
from a2a_db.records.instances import Instance
from a2a_db.records.tables import RANGES
from a2a_db.schema import inspection
from a2a_db.schema.layout import Layout
from a2a_db.schema.phase import current_phase

_EXACT_UP_TO = 20_000
_SAMPLE = 2000


@dataclass
class RowCounts:
    # If set, the counts are scaled up from a sample.
    estimated: bool
    rows: int
    v10: int
    v03: int
    unowned: int
    # Rows whose last write was by 0.3: they have no label, or a stale `last_updated`.
    written_by_v03: int


@dataclass
class JobProgress:
    job: str
    done_rows: int
    planned_rows: int
    seconds_ago: float


@dataclass
class Status:
    database: str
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


async def status(target: Target) -> Status:
    """Where the database stands. Quick at any size, because large tables are sampled."""
    async with connect(target) as database:
        layout = await inspection.load(database)
        counts = {kind: await _count(database, layout, kind) for kind in layout.row_kinds}
        instances = await fleet.seen_instances(database, layout, layout.row_kinds)
        phase, agent = await current_phase(database, layout), await state.recorded(database, layout.records)
        findings = await inquiry.find(Situation(database, layout, None))
        findings += of_rows(
            phase,
            unowned=sum(c.unowned for c in counts.values()),
            v03=sum(c.v03 for c in counts.values()),
            old_configs=counts[Kind.PUSH].v03 if Kind.PUSH in counts else 0,
            estimated=any(c.estimated for c in counts.values()),
        )
        return Status(
            database=database.address,
            phase=phase,
            phase_since=agent.changed_at if agent and phase else None,
            revisions=layout.stamps,
            missing=layout.missing(),
            guarded=Kind.TASKS in layout.tables and layout.tables[Kind.TASKS].guarded,
            tables={layout.name(kind): count for kind, count in counts.items()},
            instances=instances,
            originals=await originals.count(database, layout.records),
            quarantined=await originals.count(
                database, layout.records, layout.records.tables.originals.c.replaced_by.is_(None)
            ),
            unfinished=await _unfinished(database, layout),
            findings=sorted(findings, key=lambda finding: list(Level).index(finding.level)),
            next_step=advice_for(phase),
        )


async def _count(database: Database, layout: Layout, kind: Kind) -> RowCounts:
    table, backend = layout.tables[kind], database.backend
    c, key = table.sql.c, scans.key_of(table)
    columns: list[Any] = [
        c[name] if name in c else null().label(name) for name in ("owner", "protocol_version", "last_updated")
    ]
    columns.append(backend.json_field(c.status, "timestamp") if kind is Kind.TASKS else null().label("stamp"))

    async def read(session: Session) -> tuple[bool, Any]:
        large = bool(await session.rows(select(key).order_by(key).offset(_EXACT_UP_TO).limit(1)))
        table.estimated_rows = max(table.estimated_rows, _EXACT_UP_TO if large else 0)
        chosen = (
            backend.among(key, await catalog_for(backend).sample_keys(session, table, key.name, _SAMPLE))
            if large
            else true()
        )
        return large, await session.rows(select(*columns).select_from(table.sql).where(chosen))

    estimated, rows = await database.read(read)
    total, seen = table.estimated_rows if estimated else len(rows), Counter[str]()
    for owner, label, last_updated, timestamp in rows:
        seen.update(v10=label == V10, unowned=ownership.is_unowned(owner))
        seen.update(old=label != V10 and written_by_v03(label, last_updated, timestamp))
    v10, unowned, old = (round(seen[name] * total / max(len(rows), 1)) for name in ("v10", "unowned", "old"))
    return RowCounts(estimated, total, v10, total - v10, unowned, old)


async def _unfinished(database: Database, layout: Layout) -> list[JobProgress]:
    if RANGES not in layout.records.present:
        return []
    c = layout.records.tables.ranges.c
    runs = select(
        c.job, *map(func.sum, (c.done_rows, c.planned_rows, case((c.done, 0), else_=1))), func.max(c.updated_at)
    )
    rows = await database.query(runs.where(c.tasks_table == layout.scope).group_by(c.run_id, c.job))
    [(now,)] = await database.query(select(database.backend.now()))
    latest = {row[0]: row for row in sorted(rows, key=lambda row: row[-1])}
    return [
        JobProgress(job, int(done), int(planned), (now - updated_at).total_seconds())
        for job, done, planned, still_open, updated_at in latest.values()
        if still_open
    ]
