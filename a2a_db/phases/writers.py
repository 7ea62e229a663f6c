"""Finding out who is writing, and in which format."""

import asyncio
import logging

from sqlalchemy import select

from a2a_db.batch.tally import Rows
from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.fleet import seen_instances
from a2a_db.counting import counted
from a2a_db.db.database import Database
from a2a_db.formats import V03, V10
from a2a_db.names import Kind
from a2a_db.phases.evidence import Evidence
from a2a_db.phases.watch import Watch, Writes
from a2a_db.records import state
from a2a_db.records.state import PHASE_CACHE
from a2a_db.schema.layout import Layout

log = logging.getLogger(__name__)

UNSWITCHED = "unswitched-writer"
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


def old_writer(rows: Rows) -> Evidence:
    if not rows.count:
        return Evidence()
    message = f"A 0.3 instance wrote {_described(rows)}."
    return Evidence(of_v03=(Finding(Level.BLOCKER, "0.3-writer", message, "Finish the deploy of 1.x."),))


def unswitched_writer(rows: Rows, label: str) -> Evidence:
    if not rows.count:
        return Evidence()
    return _unswitched([f"An instance still writes the {label} format: it wrote {_described(rows)}."], label)


async def _seconds_in_phase(database: Database, layout: Layout) -> float:
    agent = await state.recorded(database, layout.records)
    assert agent is not None
    [(now,)] = await database.query(select(database.backend.now()))
    return float((now - agent.changed_at).total_seconds())


async def let_stores_switch(database: Database, layout: Layout, quiet_period: float) -> None:
    if quiet_period or await seen_instances(database, layout, layout.row_kinds):
        await asyncio.sleep(SWITCH_TIME - await _seconds_in_phase(database, layout))


async def unswitched_stores(database: Database, layout: Layout, kinds: list[Kind], label: str) -> Evidence:
    """Rolling stores whose heartbeat since the switch still says `label`. An idle one has none."""
    since_switch = await _seconds_in_phase(database, layout) - SWITCH_TIME
    stale = [
        f"{instance.process} still writes {label} to {instance.table}."
        for instance in await seen_instances(database, layout, kinds)
        if instance.write_format == label and instance.seconds_ago < since_switch
    ]
    return _unswitched(stale, label)


def _unswitched(messages: list[str], label: str) -> Evidence:
    return Evidence(of_unswitched=tuple(Finding(Level.BLOCKER, UNSWITCHED, m, _REMEDIES[label]) for m in messages))


def _described(rows: Rows) -> str:
    examples = f", such as task {', '.join(map(repr, rows.ids))}" if rows.ids else ""
    return counted(rows.count, "row") + examples
