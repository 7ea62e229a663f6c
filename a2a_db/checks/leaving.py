"""The gates of `cleanup`: all that still needs our tables, or `a2a_db.conversions`."""

from collections.abc import AsyncIterator

from a2a_db.checks import neighbours, webhooks
from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.rows import ASSIGN_OWNERS, Totals
from a2a_db.checks.situation import Situation
from a2a_db.counting import counted
from a2a_db.db.database import Database
from a2a_db.names import Phase
from a2a_db.records import instances, originals
from a2a_db.records.tables import ORIGINALS
from a2a_db.schema.layout import Layout
from a2a_db.schema.phase import current_phase


async def of_cleanup(situation: Situation, totals: Totals) -> list[Finding]:
    return [Finding(Level.BLOCKER, *need) async for need in _needs(situation, totals)]


async def _needs(situation: Situation, totals: Totals) -> AsyncIterator[tuple[str, str, str]]:
    database, layout = situation.database, situation.layout
    if totals.v03:
        remedy = "Run `a2a-db contract`, and decide on any rows that it lists."
        yield "0.3-rows", f"{counted(totals.v03, 'row is', 'rows are')} not in the 1.0 format.", remedy
    elif (phase := await current_phase(database, layout)) and phase is not Phase.CONTRACTED and layout.is_enrolled:
        yield "not-contracted", f"The phase is {phase.value}.", "Run `a2a-db contract`."
    if totals.unowned:
        yield (
            "unowned-rows",
            f"{counted(totals.unowned, 'row is', 'rows are')} unowned, and the SDK's stores find no such row.",
            ASSIGN_OWNERS,
        )
    if (old := await webhooks.count(situation)).open_tasks:
        yield "0.3-webhooks", old.describe(), "Wait until those tasks have finished."
    if processes := await _our_processes(situation):
        some = f"{counted(len(processes), 'process', 'processes')}, such as {min(processes)}"
        yield (
            "rolling-stores",
            f"Our stores or our sender run in {some}.",
            f"Deploy the agent with the SDK's own, then wait {instances.EXPIRY / 60:g} minutes.",
        )
    if saved := await originals.count(database, layout.records):
        yield (
            "saved-originals",
            f"{counted(saved, 'original is', 'originals are')} saved in {ORIGINALS}.",
            f"Keep a copy with `a2a-db originals export FILE`, then run {await purge_line(database, layout)}.",
        )
    if behind := await neighbours.behind(database, layout):
        message = f"Other agents have not been contracted: {neighbours.listed(layout, behind)}."
        yield "agents-behind", message, "Finish their move first. `a2a-db status --all` shows how far each has come."


async def purge_line(database: Database, layout: Layout) -> str:
    if await originals.count_quarantined(database, layout.records):
        return "`a2a-db originals purge --all --force`, which also deletes the quarantined rows"
    return "`a2a-db originals purge --all`"


async def _our_processes(situation: Situation) -> set[str]:
    records = situation.layout.records
    # The stores of a shared push config table may be another agent's.
    names = [records.scope, instances.sender_of(records.scope), *([] if records.push_sharers else [records.push_table])]
    return {instance.process for instance in await instances.alive(situation.database, records, names)}
