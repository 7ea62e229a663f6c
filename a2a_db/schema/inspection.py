"""Looking at the real tables, and refusing those that are not the agent's."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from a2a_db.db.backend import Backend
from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl
from a2a_db.db.registry import catalog_for, ddl_for
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.db.trouble import Trouble
from a2a_db.errors import A2ADBError, BusyError, NotSafeError, UsageError
from a2a_db.names import PRIMARY_KEYS, VERSION_TABLE, Kind, Tables
from a2a_db.records.scope import Records
from a2a_db.records.state import read_all
from a2a_db.records.tables import NAMES, STATE, own_tables
from a2a_db.schema.definitions import AT_HEAD, SIGNATURES
from a2a_db.schema.layout import Layout, usable

OPTIONS = {Kind.TASKS: "--tasks-table", Kind.PUSH: "--push-notification-configs-table"}


def check_names(backend: Backend, names: Tables) -> None:
    limit = catalog_for(backend).longest_name
    for name in (names.tasks, names.push_configs, *filter(None, [names.schema])):
        if not name.isprintable() or not 0 < len(name.encode()) <= limit:
            raise UsageError(f"{name!r} cannot name a table or schema here: use 1 to {limit} bytes of printable text.")
    if len({names.name(kind) for kind in Kind} | {*NAMES, VERSION_TABLE}) < len(Kind) + len(NAMES) + 1:
        raise UsageError("The tasks table and the push config table each need a name of their own.")


async def look(session: Session, names: Tables) -> Layout:
    check_names(session.backend, names)
    try:
        return await _look(session, names)
    except DBAPIError as error:
        if session.backend.trouble(error) is not Trouble.NOT_EXPANDED:
            raise
        raise BusyError("another run is dropping tables") from None


async def _look(session: Session, names: Tables) -> Layout:
    wanted = [*(names.name(kind) for kind in PRIMARY_KEYS), *AT_HEAD.tables, *NAMES, VERSION_TABLE]
    schema, named, others = await catalog_for(session.backend).tables(session, names.schema, wanted)
    found = {kind: named[names.name(kind)] for kind in Kind if names.name(kind) in named}
    tables = {kind: table for kind, table in found.items() if _is_of_kind(table, kind)}
    scope, push_table = (tables[kind].name if kind in tables else names.name(kind) for kind in PRIMARY_KEYS)
    records = Records(own_tables(session.backend, schema), scope, push_table)
    records.present.update({name: named[name] for name in NAMES if name in named and named[name].schema == schema})
    if STATE in records.present:
        records.enrolled.update({a.tasks_table: a.push_table for a in await read_all(session, records.tables.state)})
    if not names.names_push_table and records.enrolled.get(scope, push_table) != push_table:
        return await _look(session, replace(names, push_configs=records.enrolled[scope]))
    layout = Layout(names, schema, tables, records)
    layout.namesakes = {name: named[name] for name in AT_HEAD.tables if name in named}
    layout.foreign = {kind: table for kind, table in found.items() if kind not in tables}
    # Seen from another schema, our table of originals has all the columns of a tasks table.
    others = [table for table in others if table.name not in NAMES]
    layout.others = {kind: [t for t in others if _is_of_kind(t, kind)] for kind in PRIMARY_KEYS}
    if versions := named.get(VERSION_TABLE):
        records.present[VERSION_TABLE] = versions
        layout.stamps = sorted(stamp for (stamp,) in await session.rows(select(versions.sql.c.version_num)))
    return layout


def _is_of_kind(table: TableInfo, kind: Kind) -> bool:
    return SIGNATURES[kind] <= table.columns.keys() and not _is_of_javascript(table, kind)


def _is_of_javascript(table: TableInfo, kind: Kind) -> bool:
    """The JavaScript SDK's tables have our names and most of our columns, but an id alone does not identify a row."""
    key = ("tenant", "owner", *PRIMARY_KEYS.get(kind, ()))
    return kind in PRIMARY_KEYS and bool(table.index_on(key)) and not table.index_on(PRIMARY_KEYS[kind])


def check_tables(layout: Layout, ddl: Ddl, *, create: bool = False) -> None:
    """Refuse tables that are not A2A's, that 0.3 cannot be using, or that were probably named by mistake."""
    for kind, option in OPTIONS.items():
        name, table = layout.name(kind), layout.tables.get(kind)
        candidates = ", ".join(layout.shown(other) for other in layout.others[kind])
        found = f" A2A tables of that kind: {candidates}." if candidates else ""
        if kind in layout.foreign and _is_of_javascript(layout.foreign[kind], kind):
            raise A2ADBError(
                f"The table {name} is the JavaScript SDK's, which has its own tool named a2a-db. This one is for the "
                f"Python SDK, and leaves it alone.{found} Name a Python agent's table with {option}."
            )
        if kind in layout.foreign:
            raise A2ADBError(
                f"The table {name} is not A2A's, and is left alone.{found} Name the agent's with {option}."
            )
        if table is None and candidates and not create:
            raise A2ADBError(
                f"There is no table {name}.{found} Name the agent's with {option} (and --schema), "
                "or run `a2a-db --create` to create tables for a new agent."
            )
        if table is not None:
            _check_columns(ddl, table, kind)
    if candidates := ", ".join(table.name for table in layout.push_candidates):
        raise A2ADBError(
            f"Any of {candidates} could be the push config table of {layout.scope}. Name it with {OPTIONS[Kind.PUSH]}."
        )


def _check_columns(ddl: Ddl, table: TableInfo, kind: Kind) -> None:
    if kind is Kind.TASKS and "context_id" not in table.columns:
        old = next((name for name in table.columns if name.lower() == "contextid"), None)
        if old is None:
            raise A2ADBError(f"The table {table.name} has no context_id, so it is not A2A's. Name the agent's table.")
        rename = f"ALTER TABLE {ddl.name(table)} RENAME COLUMN {ddl.quote(old)} TO context_id"
        raise A2ADBError(
            f"The table {table.name} has the column contextId of a2a-sdk 0.2, which neither 0.3 nor 1.x can use. "
            f"Stop every 0.2 instance, run `{rename}`, and run this again."
        )
    for name, declared in AT_HEAD.columns[kind].items():
        if name in table.columns and not usable(table, declared):
            raise A2ADBError(
                f"{table.name}.{name} exists with the type {table.columns[name].type}, which 1.x cannot use. "
                "Rename that column, and run this again."
            )


async def load(database: Database, *, expanded: bool = False) -> Layout:
    """The layout for a command that works on an existing agent's rows."""
    layout = await database.read(lambda session: look(session, database.tables))
    push_table = layout.records.enrolled.get(layout.scope)
    if Kind.PUSH not in layout.tables and push_table is None:
        # 0.3 creates this table on first use, and another agent's is then no sign of a mistake.
        taken = layout.records.enrolled.values()
        layout.others[Kind.PUSH] = [table for table in layout.others[Kind.PUSH] if table.name not in taken]
    check_tables(layout, ddl_for(database.backend))
    if push_table not in (None, layout.name(Kind.PUSH)):
        raise A2ADBError(
            f"{layout.scope} was expanded with the push config table {push_table}. Name it with "
            f"{OPTIONS[Kind.PUSH]}, or run `a2a-db` with the new name if the agent has moved to another."
        )
    if expanded and (missing := layout.missing_columns()):
        raise NotSafeError(f"{database.address} is not expanded: it lacks {', '.join(missing)}. Run `a2a-db` first.")
    return layout
