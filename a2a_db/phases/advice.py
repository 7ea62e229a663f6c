"""What the operator should do next. The first command in each text is the one that takes the journey on."""

from a2a_db.checks.fleet import seen_instances
from a2a_db.db.database import Database
from a2a_db.names import Command, Phase
from a2a_db.phases import census
from a2a_db.records import history
from a2a_db.schema.layout import Layout
from a2a_db.schema.phase import current_phase

PLAIN_V10 = "None: this is a plain 1.x database."
BACK_TO_V03 = (
    "To go back further, deploy 0.3 again, then run `a2a-db check downgrade`. "
    "To go forward instead, run `a2a-db check contract` when no 0.3 instance is left."
)
_CHECK_CONTRACT = "When no 0.3 instance is left, run `a2a-db check contract`."

_NEXT = {
    None: (Command.EXPAND, "Take a backup, then run `a2a-db` to expand the schema."),
    Phase.EXPANDED: (Command.MIGRATE, "Run `a2a-db migrate`."),
    Phase.COMPAT: (Command.CONTRACT, f"Deploy 1.x with the rolling stores. {_CHECK_CONTRACT}"),
    Phase.CONTRACTING: (Command.CONTRACT, "Run `a2a-db contract` again to finish, or `a2a-db rollback` to go back."),
    Phase.CONTRACTED: (Command.CONTRACT, "Run `a2a-db check`, which reads every row and says what is left."),
    Phase.ROLLING_BACK: (Command.ROLLBACK, "Run `a2a-db rollback` to finish going back."),
}


def next_command(phase: Phase | None) -> Command:
    return _NEXT[phase][0]


async def advise(database: Database, layout: Layout) -> str:
    phase = await current_phase(database, layout)
    # An init container asks as the agent, whose role may not read the history.
    return await database.unless_denied(_by_what_has_happened(database, layout, phase)) or _NEXT[phase][1]


async def _by_what_has_happened(database: Database, layout: Layout, phase: Phase | None) -> str | None:
    if phase and not layout.is_enrolled and census.totals(await census.take(database, layout)).plain_v10(layout):
        return PLAIN_V10
    if phase in (Phase.EXPANDED, Phase.COMPAT) and await _has_rolled_back(database, layout):
        return BACK_TO_V03
    if phase is Phase.COMPAT and await seen_instances(database, layout, layout.row_kinds):
        return f"1.x is running. {_CHECK_CONTRACT}"
    return None


async def _has_rolled_back(database: Database, layout: Layout) -> bool:
    """Whether the last step that the operator took to its end was `rollback`."""
    c = layout.records.tables.history.c
    steps = (Command.MIGRATE, Command.CONTRACT, Command.ROLLBACK, Command.DOWNGRADE)
    ended = c.outcome.in_([history.Ending.DONE.value, history.Ending.ROWS_LEFT.value])
    last = await history.newest(database, layout.records, 1, c.command.in_([step.value for step in steps]), ended)
    return [run.command for run in last] == [Command.ROLLBACK]
