"""What the database shows of how the new instances write."""

from collections.abc import AsyncIterator

from a2a_db.batch import scans
from a2a_db.checks import webhooks
from a2a_db.checks.deploy.findings import untested
from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.fleet import seen_instances
from a2a_db.checks.rows import V10_TOO_EARLY, Totals, v10_too_early
from a2a_db.checks.situation import Situation
from a2a_db.db.database import Database
from a2a_db.formats import V10
from a2a_db.jobs.columns import labelled
from a2a_db.names import Kind, Phase
from a2a_db.records import instances
from a2a_db.schema.layout import Layout

_STORES = "Use the rolling stores, or give the SDK's stores our core_to_model_conversion."


async def sender(situation: Situation) -> AsyncIterator[Finding]:
    layout = situation.layout
    if await instances.alive(situation.database, layout.records, [instances.sender_of(layout.name(Kind.TASKS))]):
        return
    if (found := await webhooks.count(situation)).open_tasks:
        remedy = "Use RollingPushNotificationSender or install(). The SDK's own sender gives them 1.0 events."
        yield Finding(Level.WARNING, "no-sender", f"{found.describe()} No instance reports our sender.", remedy)


async def beside_v03(database: Database, layout: Layout) -> AsyncIterator[Finding]:
    # Counted in full, because a sample would miss the few rows of one new instance.
    tables = [layout.tables[kind] for kind in layout.row_kinds]
    early = sum([await scans.count(database, table, labelled(table, v10=True)) for table in tables])
    for finding in v10_too_early(Phase.COMPAT, Totals(unowned=0, v03=0, v10=early)):
        yield finding
    seen = await seen_instances(database, layout, layout.row_kinds)
    for instance in seen:
        if instance.write_format == V10:
            message = f"{instance.process} writes 1.0 rows to {instance.table}, and 0.3 fails on those."
            yield Finding(Level.BLOCKER, V10_TOO_EARLY, message, _STORES)
    if not seen:
        yield untested(
            "the format that the agent writes, as no instance has reported itself and it was sent only reads.",
            "Send it one message of your own, and check again.",
        )
