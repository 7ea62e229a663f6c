"""An agent's row in the state table, which starts its journey."""

from collections.abc import Iterator

from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl, Step
from a2a_db.declarations import Additions
from a2a_db.names import Kind, Phase
from a2a_db.records.tables import ESSENTIAL, FORMAT_VERSION
from a2a_db.schema import inspection, plan
from a2a_db.schema.apply import apply
from a2a_db.schema.layout import Layout


def enrol(layout: Layout, ddl: Ddl) -> Iterator[Step]:
    """Our tables, and this agent's row in them."""
    yield from plan.bookkeeping(layout, ddl)
    records = layout.records
    state, known = records.tables.state, records.enrolled.get(records.scope)
    if known is None:
        scope, push = ddl.literal(records.scope), ddl.literal(records.push_table)
        now = ddl.backend.now().compile(dialect=ddl.dialect, compile_kwargs={"literal_binds": True})
        values = f"{scope}, {push}, {FORMAT_VERSION}, '{Phase.EXPANDED.value}', {now}"
        # Beside other changes, this one goes without saying.
        summary = "" if layout.missing() else f"Start a2a-db's own records for {records.scope}"
        yield Step(summary, (plan.insert_once(ddl.name(state), state.c.keys(), values, f"tasks_table = {scope}"),))
    elif known != records.push_table:
        summary = f"Record {records.push_table} as the push config table, in place of {known}"
        yield Step(summary, (_update(layout, ddl, "push_table", records.push_table),))


def forget_stale_phase(layout: Layout, ddl: Ddl, wanted: Additions) -> Iterator[Step]:
    """The SDK's tool downgrades without a word to our tables, and a phase left there would steer the rolling stores."""
    tasks = layout.tables.get(Kind.TASKS)
    label_returns = tasks and "protocol_version" in set(wanted.columns.get(Kind.TASKS, ())) - tasks.columns.keys()
    if label_returns and layout.is_enrolled:
        yield Step("", (_update(layout, ddl, "phase", Phase.EXPANDED.value),))


async def with_bookkeeping(database: Database, layout: Layout, *also: str) -> Layout:
    """Enrol the agent if the SDK's tool did the expanding. `also` names further tables that the caller needs."""
    if layout.is_enrolled and {*ESSENTIAL, *also} <= layout.records.present.keys():
        return layout
    await apply(database, enrol)
    return await inspection.load(database)


def _update(layout: Layout, ddl: Ddl, column: str, value: str) -> str:
    state, scope = ddl.name(layout.records.tables.state), ddl.literal(layout.scope)
    return f"UPDATE {state} SET {column} = {ddl.literal(value)} WHERE tasks_table = {scope}"
