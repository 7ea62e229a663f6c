"""`a2a-db contract`"""

import logging
import time
from typing import NoReturn

from a2a_db.batch import runner
from a2a_db.checks import agents, inquiry
from a2a_db.checks.findings import Finding, GateRefusedError, blockers
from a2a_db.checks.situation import Situation
from a2a_db.commands import switching
from a2a_db.commands.results import RowsResult, after_deciding, by_table
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.target import Target
from a2a_db.errors import PhaseChangedError
from a2a_db.formats import V03
from a2a_db.jobs.convert import Contract, Rollback
from a2a_db.names import Command, Kind, Phase
from a2a_db.options import BatchOptions, GateOptions
from a2a_db.originals import quarantined
from a2a_db.phases import writers
from a2a_db.phases.advice import advice_for
from a2a_db.phases.enrolment import with_bookkeeping
from a2a_db.phases.watch import watching
from a2a_db.schema import inspection
from a2a_db.schema.layout import Layout
from a2a_db.schema.phase import contractible_kinds, current_phase

log = logging.getLogger(__name__)

_QUESTION = "An idle 0.3 instance leaves no trace, and cannot read 1.0 rows. Is every 0.3 instance gone for good?"


async def contract(
    target: Target, options: BatchOptions | None = None, gate: GateOptions | None = None, *, quarantine: bool = False
) -> RowsResult:
    """Pass the gates, switch writers to 1.0, convert every row, verify, and refuse inserts from 0.3."""
    options, started = options or BatchOptions(), time.monotonic()
    job = Contract(options.encryption_keys, options.assume_timezone, quarantine)
    async with connect(target) as database:
        layout = await inspection.load(database, expanded=True)
        await inquiry.require(Situation(database, layout, Command.CONTRACT, options, quarantine))
        await runner.check_replicas(database, options)
        job.with_push_configs = Kind.PUSH in await contractible_kinds(database, layout)
        phase = await current_phase(database, layout)
        if options.dry_run:
            run, changes = await runner.run(database, layout, job, options), list[str]()
        else:
            contraction = _Contraction(database, layout, phase, job, options, gate or GateOptions())
            await contraction.pass_gates()
            run, changes = await contraction.convert()
            phase = contraction.phase
        tables = by_table(layout, run)
        advice = advice_for(phase)
        if run.total("unowned"):
            advice = "Run `a2a-db owners assign`. While any task is unowned, the agent needs a2a_db.conversions."
        return RowsResult(
            command="contract",
            database=database.address,
            dry_run=options.dry_run,
            phase=phase,
            tables=tables,
            seconds=time.monotonic() - started,
            schema_changes=changes,
            notices=[
                f"{layout.name(kind)} is shared with an agent that is not contracted, and was left in the 0.3 format."
                for kind in layout.row_kinds
                if kind not in run.tallies
            ],
            next_step=after_deciding(tables, job.name, advice),
        )


class _Contraction:
    def __init__(
        self,
        database: Database,
        layout: Layout,
        phase: Phase | None,
        job: Contract,
        options: BatchOptions,
        gate: GateOptions,
    ) -> None:
        self.database, self.layout, self.job, self.options, self.gate = database, layout, job, options, gate
        self.phase = phase
        self.way_back = phase if phase in (Phase.EXPANDED, Phase.ROLLING_BACK) else Phase.COMPAT

    async def pass_gates(self) -> None:
        database, quiet, kinds = self.database, self.gate.quiet_period, self.job.kinds(self.layout)
        switching.announce_backup(database)
        await self._refuse_if(blockers(await agents.ask(self.gate.agents, self.gate.access)))
        async with watching(database, self.layout, kinds, v10=False) as watch:
            _, during = await writers.observe(watch, quiet, "writes from 0.3")
            await self._refuse_if(writers.old_writer(during.by_v03))
            if self.phase not in switching.V10_PHASES:
                switching.confirm(self.gate, _QUESTION)
            self.layout = await with_bookkeeping(database, self.layout)
            agent = await switching.switch(database, self.layout, set(Phase) - switching.V10_PHASES, Phase.CONTRACTING)
            self.phase, self.job.since = agent.phase, agent.changed_at
            await writers.let_stores_switch(database, self.layout, quiet)
            earlier, during = await writers.observe(watch, quiet, "writers that have not switched to 1.0")
        await self._refuse_if(
            writers.old_writer(during.by_v03 if during.by_v03.count else earlier.by_v03)
            or writers.unswitched_writer(during.by_v1, V03)
            or await writers.unswitched_stores(database, self.layout, kinds, V03)
        )

    async def convert(self) -> tuple[runner.Run, list[str]]:
        database, layout = self.database, self.layout
        run = await runner.run(database, layout, self.job, self.options)
        # The first sweep may meet rows from before the gates: a resumed run's checkpoints are older than they are.
        unlabelled, labelled = await switching.sweep(database, layout, self.job, self.options, run)
        if labelled.count or (unlabelled.count and run.resumed):
            unlabelled, labelled = await switching.sweep(database, layout, self.job, self.options, run)
        await self._refuse_if(writers.old_writer(unlabelled) or writers.unswitched_writer(labelled, V03))
        changes = await switching.match_guard_to_phase(database)
        if changes:
            unlabelled, _ = await switching.sweep(database, layout, self.job, self.options, run)
            await self._refuse_if(writers.old_writer(unlabelled))
        self.phase = (await switching.move_phase(database, layout, {Phase.CONTRACTING}, Phase.CONTRACTED)).phase
        if self.phase is not Phase.CONTRACTED:
            raise PhaseChangedError(self.job.name, self.phase)
        return run, changes

    async def _refuse_if(self, findings: list[Finding]) -> None:
        if not findings:
            return
        if self.phase is Phase.CONTRACTING:
            await self._go_back(findings)
        stays = self.phase is Phase.CONTRACTED
        raise GateRefusedError(
            findings, "The phase stays contracted; `a2a-db rollback` goes back." if stays else "Nothing was changed."
        )

    async def _go_back(self, findings: list[Finding]) -> NoReturn:
        database, layout = self.database, self.layout
        agent = await switching.switch(database, self.layout, {Phase.CONTRACTING}, self.way_back)
        await switching.match_guard_to_phase(database)
        aftermath = f"The phase is {agent.phase.value} again."
        if agent.phase is self.way_back and any(f.code in (writers.OLD_WRITER, agents.OLD_CARD) for f in findings):
            log.info("A 0.3 instance is alive. Converting the 1.0 rows back, so that it can read them.")
            job = Rollback(self.job.encryption_keys, self.job.zone, leftovers=True, since=agent.changed_at)
            run = await runner.run(database, layout, job, self.options)
            await quarantined.bring_back(database, layout, job, run)
            await writers.let_stores_switch(database, layout, self.gate.quiet_period)
            await switching.sweep(database, layout, job, self.options, run)
            aftermath += f" {sum(tally.changed for tally in run.tallies.values()):,} rows were converted back to 0.3."
        raise GateRefusedError(findings, aftermath)
