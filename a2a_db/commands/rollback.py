"""`a2a-db rollback`"""

import time
from dataclasses import dataclass

from a2a_db.batch import runner
from a2a_db.checks import agents, inquiry
from a2a_db.checks.findings import Finding, GateRefusedError, blockers
from a2a_db.checks.situation import Situation
from a2a_db.commands import switching
from a2a_db.commands.results import RowsResult, after_deciding, by_table, undecided
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.target import Target
from a2a_db.errors import PhaseChangedError
from a2a_db.formats import V10
from a2a_db.formats.notes import Note
from a2a_db.jobs.convert import Rollback
from a2a_db.names import Command, Phase
from a2a_db.options import BatchOptions, GateOptions
from a2a_db.originals import quarantined
from a2a_db.phases import writers
from a2a_db.phases.enrolment import with_bookkeeping
from a2a_db.phases.watch import watching
from a2a_db.schema import inspection
from a2a_db.schema.layout import Layout
from a2a_db.schema.phase import current_phase

_QUESTION = (
    "An idle instance that writes 1.0 leaves no trace. "
    "Does every instance run the rolling stores, or have core_to_model_conversion again?"
)


@dataclass(kw_only=True)
class RollbackResult(RowsResult):
    readable_by_v03: bool


async def rollback(
    target: Target, options: BatchOptions | None = None, gate: GateOptions | None = None, *, quarantine: bool = False
) -> RollbackResult:
    """Lift the guard, switch writers to 0.3, convert every row back, and restore the saved originals."""
    options, started = options or BatchOptions(), time.monotonic()
    job = Rollback(options.encryption_keys, options.assume_timezone, quarantine)
    async with connect(target) as database:
        layout = await inspection.load(database, expanded=True)
        await inquiry.require(Situation(database, layout, Command.ROLLBACK, options, quarantine))
        await runner.check_replicas(database, options)
        if options.dry_run:
            run, changes = await runner.run(database, layout, job, options), list[str]()
            await quarantined.bring_back(database, layout, job, run, dry_run=True)
        else:
            layout, run, changes = await _roll_back(database, layout, job, options, gate or GateOptions())
        tables = by_table(layout, run)
        unreadable = undecided(tables) - sum(
            t.problems[Note.ID_TAKEN].count for t in tables.values() if Note.ID_TAKEN in t.problems
        )
        verdict = f"0.3 may be unable to read {unreadable:,} rows." if unreadable else "0.3 can read every row."
        advice = after_deciding(tables, job.name, "Deploy 0.3 again. After that, `a2a-db downgrade` removes the rest.")
        return RollbackResult(
            command="rollback",
            database=database.address,
            dry_run=options.dry_run,
            phase=await current_phase(database, layout),
            tables=tables,
            seconds=time.monotonic() - started,
            schema_changes=changes,
            notices=[f"After a real run: {verdict}" if options.dry_run else verdict],
            readable_by_v03=not unreadable,
            next_step=advice,
        )


async def _roll_back(
    database: Database, layout: Layout, job: Rollback, options: BatchOptions, gate: GateOptions
) -> tuple[Layout, runner.Run, list[str]]:
    switching.announce_backup(database)
    # An instance that is already on 0.3 is a reason to hurry, not to refuse.
    if silent := [
        finding for finding in blockers(await agents.ask(gate.agents, gate.access)) if finding.code != agents.OLD_CARD
    ]:
        raise GateRefusedError(silent, "Nothing was changed.")
    before = await current_phase(database, layout) or Phase.EXPANDED
    if before is not Phase.ROLLING_BACK:
        switching.confirm(gate, _QUESTION)
    layout = await with_bookkeeping(database, layout)
    job.since = (
        await switching.switch(database, layout, set(Phase) - {Phase.ROLLING_BACK}, Phase.ROLLING_BACK)
    ).changed_at
    changes = await switching.match_guard_to_phase(database)

    async def refuse_if(findings: list[Finding], way_back: Phase) -> None:
        if findings:
            now = (await switching.move_phase(database, layout, {Phase.ROLLING_BACK}, way_back)).phase
            if now is not way_back:
                raise PhaseChangedError(job.name, now)
            if way_back is Phase.CONTRACTED:
                await switching.match_guard_to_phase(database)
            raise GateRefusedError(findings, f"The phase is {way_back.value}{' again' * (way_back is before)}.")

    await writers.let_stores_switch(database, layout, gate.quiet_period)
    async with watching(database, layout, layout.row_kinds, v10=True) as watch:
        _, during = await writers.observe(watch, gate.quiet_period, "writers that have not switched to 0.3")
    stores = await writers.unswitched_stores(database, layout, layout.row_kinds, V10)
    await refuse_if(writers.unswitched_writer(during.by_v1, V10) or stores, before)

    run = await runner.run(database, layout, job, options)
    await quarantined.bring_back(database, layout, job, run)
    if (await switching.sweep(database, layout, job, options, run))[1].count:
        _, late = await switching.sweep(database, layout, job, options, run)
        # The rows are no longer all 1.0, so `contracted` would not be true.
        await refuse_if(writers.unswitched_writer(late, V10), Phase.CONTRACTING if before.writes_v10 else before)
    agent = await switching.move_phase(database, layout, {Phase.ROLLING_BACK}, Phase.COMPAT)
    if agent.phase in switching.V10_PHASES:
        raise PhaseChangedError(job.name, agent.phase)
    return layout, run, changes
