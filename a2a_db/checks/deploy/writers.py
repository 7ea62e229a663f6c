"""What the database shows of how the new instances write."""

from collections.abc import AsyncIterator

from sqlalchemy import func, select

from a2a_db.checks.deploy.findings import untested
from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.fleet import seen_instances
from a2a_db.checks.rows import V10_TOO_EARLY, Totals, v10_too_early
from a2a_db.db.database import Database
from a2a_db.formats import V10
from a2a_db.jobs.columns import labelled
from a2a_db.names import Phase
from a2a_db.schema.layout import Layout

_STORES = "Use the rolling stores, or give the SDK's stores our core_to_model_conversion."


async def beside_v03(database: Database, layout: Layout) -> AsyncIterator[Finding]:
    # Counted in full, because a sample would miss the few rows of one new instance.
    early = 0
    for table in (layout.tables[kind] for kind in layout.row_kinds):
        [(count,)] = await database.query(select(func.count()).select_from(table.sql).where(labelled(table, v10=True)))
        early += count
    for finding in v10_too_early(Phase.COMPAT, Totals(unowned=0, v03=0, v10=early, old_configs=0)):
        yield finding
    instances = await seen_instances(database, layout, layout.row_kinds)
    for instance in instances:
        if instance.write_format == V10:
            message = f"{instance.process} writes 1.0 rows to {instance.table}, and 0.3 fails on those."
            yield Finding(Level.BLOCKER, V10_TOO_EARLY, message, _STORES)
    if not instances:
        yield untested(
            "the format that the agent writes, as no instance has reported itself and it was sent only reads.",
            "Send it one message of your own, and check again.",
        )
