"""`a2a-db cleanup`"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from a2a_db.checks.findings import GateRefusedError, lasting_blockers
from a2a_db.commands import recording
from a2a_db.commands.check import examine
from a2a_db.commands.expand import SchemaResult
from a2a_db.db.connecting import connect
from a2a_db.db.ddl import Ddl, Step
from a2a_db.db.session import Session
from a2a_db.db.target import Target
from a2a_db.errors import PhaseChangedError
from a2a_db.names import Command, Kind, Phase
from a2a_db.options import BatchOptions, GateOptions
from a2a_db.phases import asking
from a2a_db.records import originals, state
from a2a_db.schema import inspection, plan
from a2a_db.schema.apply import apply_live
from a2a_db.schema.layout import Layout

_QUESTION = (
    "An idle rolling store leaves no trace, and cannot follow the phase without our tables. "
    "Does every instance run the SDK's own stores?"
)
_DONE = "None: this is a plain 1.x database. Take `a2a-db` out of the pipeline, since it would add its tables again."


@recording.recorded("cleanup")
async def cleanup(
    target: Target,
    options: BatchOptions | None = None,
    *,
    yes: bool = False,
    confirm: Callable[[str], bool] | None = None,
) -> SchemaResult:
    """After the move: remove our tables, guards and defaults, unless anything still needs them."""
    gate = GateOptions(yes=yes, confirm=confirm)
    async with connect(target) as database:
        layout = await inspection.load(database, expanded=True)
        verdict = await examine(database, layout, Command.CLEANUP, options or BatchOptions(), gate)
        if found := lasting_blockers(verdict.findings):
            raise GateRefusedError(found, "Nothing was changed.")
        changes = []
        if layout.is_enrolled:
            asking.operator(gate, _QUESTION)
            await recording.begin(database, layout)
            # Those of an agent that was downgraded are not this run's to drop.
            others_originals = bool(await originals.count(database, layout.records, everyone=True))
            changes = await apply_live(database, partial(_plan, keep_originals=others_originals))
        after = await database.read(lambda session: inspection.look(session, target.tables))
        return SchemaResult(database.address, after.stamps, changes, _notices(after), _DONE)


async def _plan(session: Session, layout: Layout, ddl: Ddl, *, keep_originals: bool) -> Iterable[Step]:
    """The agent's row in the state table goes last, so that a run which is killed can be repeated."""
    if not layout.is_enrolled:
        return []
    if (phase := await state.read_phase(session, layout.records)) is not Phase.CONTRACTED:
        raise PhaseChangedError("cleanup", phase)
    kinds = [kind for kind in layout.row_kinds if kind is Kind.TASKS or not layout.records.push_sharers]
    steps = list(plan.guard(layout, ddl, kinds, on=False))
    for table in (layout.tables[kind] for kind in kinds):
        if table.columns["owner"].default is not None:
            steps.append(Step("", ddl.set_default_owner(table, None), table))
    *first, last = plan.forget_agent(layout, ddl, keep_originals=keep_originals)
    return [*steps, *first, replace(last, summary=f"Remove what a2a-db kept for {layout.scope}")]


def _notices(after: Layout) -> list[str]:
    notices = []
    if after.records.enrolled:
        notices.append(f"Our tables stay until the cleanup of {', '.join(after.records.enrolled)}.")
    if after.tables[Kind.TASKS].columns["owner"].default is not None:
        notices.append("The column owner keeps its default. That does no harm, since 1.x always sets an owner.")
    return notices
