"""The gates of `downgrade`: what it would strand, and what it would lose."""

from datetime import timedelta

from sqlalchemy import func, select

from a2a_db.batch import scans
from a2a_db.batch.runner import Run
from a2a_db.batch.tally import Count
from a2a_db.checks import fleet
from a2a_db.checks.findings import Finding, Level
from a2a_db.counting import counted
from a2a_db.db.database import Database
from a2a_db.declarations import Additions
from a2a_db.jobs.columns import labelled
from a2a_db.names import Kind
from a2a_db.owners import ownership
from a2a_db.records.instances import EXPIRY
from a2a_db.schema.layout import Layout
from a2a_db.schema.phase import current_phase


async def of_downgrade(
    database: Database, layout: Layout, unwanted: Additions, rows: Run | None, *, force: bool
) -> list[Finding]:
    findings, phase = [], await current_phase(database, layout)
    # By content where the schema is whole, and by label for the rows whose content cannot be read here.
    tables = [layout.tables[kind] for kind in layout.row_kinds if "protocol_version" in layout.tables[kind].columns]
    by_label = [await scans.count(database, table, labelled(table, v10=True)) for table in tables]
    if count := max(rows.total(Count.V10) + rows.total(Count.MIXED) if rows else 0, sum(by_label)):
        message = (
            f"{counted(count, 'row is', 'rows are')} in the 1.0 format, which no SDK could read after a downgrade."
        )
        remedy = "Run `a2a-db rollback` first." if phase else "Run `a2a-db`, then `a2a-db rollback`, first."
        findings.append(Finding(Level.BLOCKER, "1.0-rows", message, remedy))
    elif phase and phase.writes_v10:
        message = f"The phase is {phase.value}, so the rolling stores write 1.0."
        findings.append(Finding(Level.BLOCKER, "1.0-phase", message, "Run `a2a-db rollback` first."))
    level = Level.WARNING if force else Level.BLOCKER
    for kind in layout.row_kinds:
        table = layout.tables[kind]
        if "owner" in unwanted.columns.get(kind, ()) and "owner" in table.columns:
            owner = table.sql.c.owner
            if named := await scans.count(
                database, table, ~ownership.unowned(database.backend, owner) & (func.length(owner) > 0)
            ):
                message = f"The owners of {counted(named, 'row')} in {table.name} would be dropped."
                findings.append(
                    Finding(
                        level, "named-owners", message, "Keep them with `a2a-db owners export FILE`, then use --force."
                    )
                )
    events = layout.tables.get(Kind.EVENTS) if Kind.EVENTS in unwanted.tables else None
    if events and await database.query(select(events.sql.c.seq).limit(1)):
        findings.append(
            Finding(
                level,
                "events",
                f"The events in {events.name} would be dropped.",
                "Use --force to drop them.",
            )
        )
    if phase and unwanted.columns and await _recently_written(database, layout):
        message = (
            f"1.x seems to have been at work in the last {EXPIRY / 60:g} minutes, and fails without these columns."
        )
        findings.append(Finding(level, "1.x-active", message, "Finish the deploy of 0.3, then wait or use --force."))
    return findings


async def _recently_written(database: Database, layout: Layout) -> bool:
    if await fleet.seen_instances(database, layout, layout.row_kinds):
        return True
    [(now,)] = await database.query(select(database.backend.now()))
    tasks, span = layout.tables[Kind.TASKS], timedelta(seconds=EXPIRY)
    return await scans.count(database, tasks, tasks.sql.c.last_updated.between(now - span, now + span)) > 0
