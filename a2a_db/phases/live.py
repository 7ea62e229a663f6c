"""The `World` of a real database."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from a2a_db.batch.runner import Run
from a2a_db.checks import agents
from a2a_db.checks.situation import Situation
from a2a_db.formats import V03, V10
from a2a_db.jobs.convert import Contract, Rollback
from a2a_db.names import Command, Kind
from a2a_db.options import GateOptions
from a2a_db.phases import asking, enrolment, guard, recorder, writers
from a2a_db.phases.conversion import Conversion
from a2a_db.phases.evidence import Evidence
from a2a_db.phases.table import Move, Request, Standing
from a2a_db.phases.watch import Watch, watching
from a2a_db.schema.phase import contractible_kinds

log = logging.getLogger(__name__)


class LiveWorld:
    def __init__(self, situation: Situation, gate: GateOptions, kinds: list[Kind], watch: Watch) -> None:
        self._situation, self._gate, self._kinds, self._watch = situation, gate, kinds, watch
        self._database, self.layout = situation.database, situation.layout
        self._conversion: Conversion | None = None
        self.schema_changes: list[str] = []

    @property
    def rows(self) -> Run:
        """What the last conversion did, with its sweeps."""
        return self._conversion.total if self._conversion else Run({})

    async def standing(self) -> Standing:
        return await recorder.read(self._database, self.layout.records)

    async def record(self, request: Request) -> Move:
        self.layout = await enrolment.with_bookkeeping(self._database, self.layout)
        move = await recorder.record(self._database, self.layout.records, request)
        # Also after a switch by another run, which may have been killed before it got to this.
        await recorder.see_out_opposite_run(self._database, self.layout.records, move.after.phase)
        return move

    async def ask_agents(self) -> Evidence:
        return await asking.until_answered(
            lambda: agents.ask(self._gate.agents, self._gate.access), self._database.target.deadline
        )

    async def confirm(self, question: str) -> None:
        log.info("Take a backup first, if you have not: %s.", self._database.backend.backup_command)
        asking.operator(self._gate, question)

    async def watch_for_v03(self) -> Evidence:
        _, during = await writers.observe(self._watch, self._gate.quiet_period, "writes from 0.3")
        return writers.old_writer(during.by_v03)

    async def watch_for_unswitched(self, *, to_v10: bool) -> Evidence:
        old, new = (V03, V10) if to_v10 else (V10, V03)
        await self.wait_for_stores()
        what = f"writers that have not switched to {new}"
        earlier, during = await writers.observe(self._watch, self._gate.quiet_period, what)
        return (
            writers.old_writer(earlier.by_v03)
            + writers.old_writer(during.by_v03)
            + writers.unswitched_writer(during.by_v1, old)
            + await writers.unswitched_stores(self._database, self.layout, self._kinds, old)
        )

    async def wait_for_stores(self) -> None:
        await writers.let_stores_switch(self._database, self.layout, self._gate.quiet_period)

    async def find_v03_inserts(self) -> Evidence:
        return await self._new_conversion(to_v10=False).find_v03_inserts()

    async def match_guard_to_phase(self) -> None:
        self.schema_changes += await guard.match_to_phase(self._database)

    async def convert(self, standing: Standing, *, leftovers: bool = False) -> Evidence:
        self._conversion = self._new_conversion(to_v10=standing.phase.writes_v10)
        return await self._conversion.run(standing.since, leftovers=leftovers)

    async def sweep(self, standing: Standing) -> Evidence:
        assert self._conversion
        return await self._conversion.sweep(standing.since)

    async def rehearse(self) -> None:
        """The conversion alone, for a dry run."""
        self._conversion = self._new_conversion(to_v10=self._situation.command is Command.CONTRACT)
        await self._conversion.run(None)

    def _new_conversion(self, *, to_v10: bool) -> Conversion:
        options, job = self._situation.options, (Contract if to_v10 else Rollback)
        # A contract that turns back brings every quarantined row home.
        quarantine = self._situation.quarantine and self._situation.command == job.name
        converter = job(options.encryption_keys, options.assume_timezone, quarantine)
        if isinstance(converter, Contract):
            converter.with_push_configs = Kind.PUSH in self._kinds
        return Conversion(self._database, self.layout, converter, options)


@asynccontextmanager
async def enter(situation: Situation, gate: GateOptions) -> AsyncIterator[LiveWorld]:
    database, layout, back = situation.database, situation.layout, situation.command is Command.ROLLBACK
    kinds = layout.row_kinds if back else await contractible_kinds(database, layout)
    async with watching(database, layout, kinds, v10=back) as watch:
        yield LiveWorld(situation, gate, kinds, watch)
