"""What `contract` and `rollback` share: moving the phase and the guard, asking, and verifying."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import delete

from a2a_db.batch import key_ranges, runner
from a2a_db.batch.tally import PROBLEM_IDS, Rows, Tally
from a2a_db.checks.findings import Finding, GateRefusedError, Level
from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl, Step
from a2a_db.db.session import Session
from a2a_db.jobs.columns import labelled
from a2a_db.jobs.content import WRITE_COUNTERS
from a2a_db.jobs.convert import Contract, Convert, Rollback
from a2a_db.names import Kind, Phase
from a2a_db.options import BatchOptions, GateOptions
from a2a_db.phases import recorder
from a2a_db.records import state
from a2a_db.schema import plan
from a2a_db.schema.apply import apply_live
from a2a_db.schema.layout import Layout

log = logging.getLogger(__name__)

V10_PHASES = {phase for phase in Phase if phase.writes_v10}


def announce_backup(database: Database) -> None:
    log.info("Take a backup first, if you have not: %s.", database.backend.backup_command)


def confirm(gate: GateOptions, question: str) -> None:
    if gate.yes or (gate.confirm and gate.confirm(question)):
        return
    remedy = "Run again when it is so." if gate.confirm else "With no terminal to ask on, pass --yes if it is so."
    raise GateRefusedError(
        [Finding(Level.BLOCKER, "not-confirmed", f"Not confirmed: {question}", remedy)], "Nothing was changed."
    )


async def move_phase(database: Database, layout: Layout, sources: set[Phase], phase: Phase) -> state.AgentState:
    """Record `phase` if the present one is among `sources`, and return the state after that."""
    await database.write(lambda s: recorder.move(s, layout.records.tables.state, layout.scope, sources, phase))
    agent = await state.recorded(database, layout.records)
    assert agent is not None
    return agent


async def switch(database: Database, layout: Layout, sources: set[Phase], phase: Phase) -> state.AgentState:
    """Move the phase, and see out the opposite run: deleting its checkpoints waits for its batches in flight."""
    agent = await move_phase(database, layout, sources, phase)
    opposite = Rollback.name if phase.writes_v10 else Contract.name
    await database.write(
        lambda s: s.run(delete(layout.records.tables.ranges).filter_by(tasks_table=layout.scope, job=opposite))
    )
    return agent


async def match_guard_to_phase(database: Database) -> list[str]:
    """Set or lift the guard by the phase as it is under the schema lock, so that opposite runs cannot cross."""

    async def planner(session: Session, layout: Layout, ddl: Ddl) -> Iterator[Step]:
        phases = {a.tasks_table: a.phase for a in await state.read_all(session, layout.records.tables.state)}
        on = phases.get(layout.scope) in V10_PHASES
        held_back = on and not all(phases[scope].writes_v10 for scope in layout.records.push_sharers)
        return plan.guard(layout, ddl, [Kind.TASKS] if held_back else layout.row_kinds, on=on)

    return await apply_live(database, planner, always_lock=True)


async def sweep(
    database: Database, layout: Layout, job: Convert, options: BatchOptions, total: runner.Run
) -> tuple[Rows, Rows]:
    """Convert what still has the old label. Return the rows that took it: without a label, and with one."""
    tables = [layout.tables[kind] for kind in job.kinds(layout)]
    if not any([await key_ranges.count(database, table, labelled(table, v10=not job.to_v10)) for table in tables]):
        return Rows(), Rows()
    run = await runner.run(database, layout, replace(job, leftovers=True), replace(options, progress=None))
    for kind, tally in run.tallies.items():
        _add_sweep(total.tallies[kind], tally)
    unlabelled = run.total("unlabelled")
    return Rows(unlabelled), Rows(max(run.total("rewritten") - unlabelled, 0))


def _add_sweep(total: Tally, sweep: Tally) -> None:
    """A sweep meets the undecided rows again, so only what it wrote, and problems not yet listed, are added."""
    written = {name: count for name, count in sweep.counts.items() if name in WRITE_COUNTERS}
    total.add(Tally(sweep.changed, sweep.changed, written, sweep.notes))
    for kind, rows in sweep.problems.items():
        known = total.problems.setdefault(kind, Rows())
        ids = list(dict.fromkeys([*known.ids, *rows.ids]))
        # A list that was cut short cannot show which ids are new.
        found = len(ids) if known.count == len(known.ids) else known.count
        known.count, known.ids = max(found, rows.count), ids[:PROBLEM_IDS]
