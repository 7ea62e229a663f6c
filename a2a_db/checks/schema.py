"""Checks of the SDK's tables and ours."""

from collections.abc import AsyncIterator

from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.db.registry import ddl_for
from a2a_db.declarations import head
from a2a_db.names import Kind, Phase
from a2a_db.records import state
from a2a_db.records.tables import AGENT_PRIVILEGES
from a2a_db.schema import plan
from a2a_db.schema.phase import current_phase


async def stamp_and_columns(situation: Situation) -> AsyncIterator[Finding]:
    database, layout = situation.database, situation.layout
    ddl = ddl_for(database.backend)
    if not layout.expanded:
        if layout.stamps == [head()] and Kind.TASKS in layout.tables and not layout.records.enrolled:
            message = f"The stamp says {head()}, but the schema lacks {', '.join(layout.missing_columns())}."
            yield Finding(Level.WARNING, "false-stamp", message, "Run `a2a-db`.")
        return
    for index in layout.missing_indexes():
        yield Finding(
            Level.WARNING,
            "index-missing",
            f"There is no {index.removeprefix('a ')}, so lists are slow.",
            "Run `a2a-db`.",
        )
    if len(layout.stamps) > 1:
        yield Finding(
            Level.WARNING,
            "several-stamps",
            "The version table has several rows, which stops the SDK's tool.",
            "Run `a2a-db`.",
        )
    for table in (layout.tables[kind] for kind in layout.row_kinds):
        if table.columns["owner"].compares_loosely:
            yield Finding(
                Level.WARNING,
                "loose-owner",
                f"{table.name}.owner compares loosely: to the SDK's stores without a2a_db.conversions, Alice is alice.",
                f"This mends it, but copies the table and blocks writes meanwhile: {ddl.exact_owner(table)};",
            )


async def agent_privileges(situation: Situation) -> AsyncIterator[Finding]:
    database, layout = situation.database, situation.layout
    ddl = ddl_for(database.backend)
    for table_name, privileges in AGENT_PRIVILEGES.items():
        table_sql = next(table for table in layout.records.tables.all() if table.name == table_name)
        if table_name in layout.records.present and (grants := plan.missing_grants(layout, ddl, table_sql, privileges)):
            message = f"A role that writes tasks lacks rights on {table_name}, which the rolling stores need."
            yield Finding(Level.WARNING, "agent-privileges", message, f"Run: {'; '.join(grants)};")


async def phase_and_guard(situation: Situation) -> AsyncIterator[Finding]:
    database, layout = situation.database, situation.layout
    if await current_phase(database, layout) is Phase.CONTRACTED and not layout.tables[Kind.TASKS].guarded:
        yield Finding(
            Level.WARNING,
            "guard-missing",
            "The phase is contracted, but 0.3 can still insert.",
            "Run `a2a-db contract`.",
        )
    if (push := layout.tables.get(Kind.PUSH)) and push.guard_outdated:
        message = f"The guard on {push.name} refuses inserts from 0.3, but not yet its updates."
        yield Finding(Level.INFO, "guard-outdated", message, "Run `a2a-db contract` again.")
    if waiting := await state.sharers_on_v03(database, layout.records):
        message = (
            f"{layout.name(Kind.PUSH)} is shared with the agent of {', '.join(waiting)}, so it stays in the 0.3 format."
        )
        yield Finding(Level.INFO, "shared-push-table", message, "It is converted when the last of them is contracted.")
