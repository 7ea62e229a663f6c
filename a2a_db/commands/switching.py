"""What `contract` and `rollback` share: moving the phase and the guard, asking, and verifying."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import delete

from a2a_db.batch import engine, keys
from a2a_db.batch.tally import PROBLEM_IDS, Rows, Tally
from a2a_db.database import Database
from a2a_db.engines.ddl import Ddl, Step
from a2a_db.gates.findings import Finding, GateRefusedError, Level
from a2a_db.jobs.columns import labelled
from a2a_db.jobs.content import WRITE_COUNTERS
from a2a_db.jobs.convert import Contract, Convert, Rollback
from a2a_db.names import Phase
from a2a_db.options import BatchOptions, GateOptions
from a2a_db.records import state
from a2a_db.schema import layout as layouts
from a2a_db.schema import plan
from a2a_db.schema.apply import apply
from a2a_db.schema.layout import Layout

log = logging.getLogger(__name__)

V10_PHASES = {phase for phase in Phase if phase.writes_v10}


def announce_backup(layout: Layout) -> None:
    log.info("Take a backup first, if you have not: %s.", layout.backend.backup_command)


def confirm(gate: GateOptions, question: str) -> None:
    if gate.yes or (gate.confirm and gate.confirm(question)):
        return
    remedy = "Run again when it is so." if gate.confirm else "With no terminal to ask on, pass --yes if it is so."
    raise GateRefusedError(
        [Finding(Level.BLOCKER, "not-confirmed", f"Not confirmed: {question}", remedy)], "Nothing was changed."
    )


async def move_phase(database: Database, layout: Layout, sources: set[Phase], phase: Phase) -> Layout:
    """Record `phase` if the present one is among `sources`, and return the layout after that."""
    await database.write(lambda session: state.move(session, layout.own.state, layout.scope, sources, phase))
    return await layouts.load(database)


async def switch(database: Database, layout: Layout, sources: set[Phase], phase: Phase) -> Layout:
    """Move the phase, and see out the opposite run: deleting its checkpoints waits for its batches in flight."""
    layout = await move_phase(database, layout, sources, phase)
    opposite = Rollback.name if phase.writes_v10 else Contract.name
    await database.write(lambda s: s.run(delete(layout.own.ranges).filter_by(tasks_table=layout.scope, job=opposite)))
    return layout


async def match_guard_to_phase(database: Database) -> list[str]:
    """Set or lift the guard by the phase as it is under the schema lock, so that opposite runs cannot cross."""

    def planner(layout: Layout, ddl: Ddl) -> Iterator[Step]:
        on = layout.phase in V10_PHASES
        return plan.guard(layout, ddl, layout.contractible_kinds if on else layout.row_kinds, on=on)

    return await apply(database, planner, always_lock=True)


async def sweep(
    database: Database, layout: Layout, job: Convert, options: BatchOptions, total: engine.Run
) -> tuple[Rows, Rows]:
    """Convert what still has the old label. Return the rows that took it: without a label, and with one."""
    tables = [layout.tables[kind] for kind in job.kinds(layout)]
    if not any([await keys.count(database, table, labelled(table, v10=not job.to_v10)) for table in tables]):
        return Rows(), Rows()
    run = await engine.run(database, layout, replace(job, leftovers=True), replace(options, progress=None))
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
