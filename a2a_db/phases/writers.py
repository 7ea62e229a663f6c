"""The gates on who is writing, and in which format."""

import asyncio
import logging

from sqlalchemy import select

from a2a_db.batch.tally import Rows
from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.fleet import seen_instances
from a2a_db.db.database import Database
from a2a_db.formats import V03, V10
from a2a_db.names import Kind
from a2a_db.phases.watch import Watch, Writes
from a2a_db.records import state
from a2a_db.records.state import PHASE_CACHE
from a2a_db.schema.layout import Layout

log = logging.getLogger(__name__)

OLD_WRITER = "0.3-writer"
# Seconds after a change of phase by which a rolling store has switched, and its saves in flight are done.
SWITCH_TIME = PHASE_CACHE + 1.0

_REMEDIES = {
    V03: (
        "Redeploy the agent without core_to_model_conversion; "
        "for a rolling store, `a2a-db check` names a missing grant."
    ),
    V10: "Redeploy the agent with core_to_model_conversion, or with the rolling stores.",
}


async def observe(watch: Watch, seconds: float, what: str) -> tuple[Writes, Writes]:
    """Return what was written since the watch last looked, and then during a quiet period."""
    if not seconds:
        return Writes(), Writes()
    earlier = await watch.look()
    log.info("Watching %g s for %s.", seconds, what)
    await asyncio.sleep(seconds)
    return earlier, await watch.look()


def old_writer(rows: Rows) -> list[Finding]:
    if not rows.count:
        return []
    return [
        Finding(Level.BLOCKER, OLD_WRITER, f"A 0.3 instance wrote {_described(rows)}.", "Finish the deploy of 1.x.")
    ]


def unswitched_writer(rows: Rows, label: str, level: Level = Level.BLOCKER) -> list[Finding]:
    if not rows.count:
        return []
    message = f"An instance still writes the {label} format: it wrote {_described(rows)}."
    return [Finding(level, "unswitched-writer", message, _REMEDIES[label])]


async def seconds_in_phase(database: Database, layout: Layout) -> float:
    agent = await state.recorded(database, layout.records)
    assert agent is not None
    [(now,)] = await database.query(select(database.backend.now()))
    return float((now - agent.changed_at).total_seconds())


async def let_stores_switch(database: Database, layout: Layout, quiet_period: float) -> None:
    if quiet_period or await seen_instances(database, layout, layout.row_kinds):
        await asyncio.sleep(SWITCH_TIME - await seconds_in_phase(database, layout))


async def unswitched_stores(database: Database, layout: Layout, kinds: list[Kind], label: str) -> list[Finding]:
    """Rolling stores whose heartbeat since the switch still says `label`. An idle one has none."""
    since_switch = await seconds_in_phase(database, layout) - SWITCH_TIME
    return [
        Finding(Level.BLOCKER, "unswitched-writer", f"{i.process} still writes {label} to {i.table}.", _REMEDIES[label])
        for i in await seen_instances(database, layout, kinds)
        if i.write_format == label and i.seconds_ago < since_switch
    ]


def _described(rows: Rows) -> str:
    examples = f", such as task {', '.join(map(repr, rows.ids))}" if rows.ids else ""
    return f"{rows.count:,} row{'s' * (rows.count != 1)}{examples}"
