"""Whether the database is where a step expects it to be."""

from collections.abc import AsyncIterator

from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.names import Command, Kind, Phase
from a2a_db.records import history
from a2a_db.schema.phase import current_phase

NOT_EXPANDED = Finding(Level.BLOCKER, "not-expanded", "The schema is not expanded.", "Run `a2a-db` first.")
_UNDER_WAY: dict[Phase | None, Command] = {Phase.CONTRACTING: Command.CONTRACT, Phase.ROLLING_BACK: Command.ROLLBACK}
_MOST_RUNS = 100


async def expanded(situation: Situation) -> AsyncIterator[Finding]:
    layout = situation.layout
    if not layout.expanded and situation.command not in (None, Command.EXPAND, Command.DOWNGRADE):
        yield NOT_EXPANDED
    if Kind.TASKS not in layout.tables:
        message = f"There is no table {layout.scope}, so expand would create an empty one."
        yield Finding(Level.WARNING, "no-table", message, "If the agent has tasks, check the database URL.")


async def guard_in_the_way(situation: Situation) -> AsyncIterator[Finding]:
    layout = situation.layout
    guarded = [layout.name(kind) for kind in layout.row_kinds if layout.tables[kind].guarded]
    if guarded and (phase := await current_phase(situation.database, layout)) in (Phase.EXPANDED, Phase.COMPAT):
        message = f"The phase is {phase and phase.value}, but 0.3 may not insert into {' and '.join(guarded)}."
        yield Finding(Level.WARNING, "guard-in-the-way", message, "Run `a2a-db rollback`.")


async def step_abandoned(situation: Situation) -> AsyncIterator[Finding]:
    """For `status`, since a step that was killed can leave nothing else amiss."""
    database, records = situation.database, situation.layout.records
    if situation.command or not (command := _UNDER_WAY.get(await current_phase(database, situation.layout))):
        return
    steps = records.tables.history.c.command.in_([step.value for step in _UNDER_WAY.values()])
    runs = await database.unless_denied(history.newest(database, records, _MOST_RUNS, steps))
    if runs and not any(run.outcome is history.Ending.RUNNING for run in runs):
        message = f"A {command.value} has begun, and no run is at work on it."
        yield Finding(Level.WARNING, "step-abandoned", message, f"Run `a2a-db {command.value}`.")
