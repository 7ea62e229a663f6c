"""The steps from the real schema to a wanted one. Nothing that is already there is touched."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Table

from a2a_db.db.ddl import Ddl, Step
from a2a_db.db.table_info import TableInfo
from a2a_db.declarations import Additions
from a2a_db.errors import UsageError
from a2a_db.formats import V10
from a2a_db.names import PLACEHOLDER_OWNER, PRIMARY_KEYS, VERSION_TABLE, Kind
from a2a_db.records import tables as own
from a2a_db.schema import definitions
from a2a_db.schema.layout import Layout

_READ_WRITE = ("SELECT", "INSERT", "UPDATE", "DELETE")


def additions(layout: Layout, ddl: Ddl, wanted: Additions, owner: str | None) -> Iterator[Step]:
    default = PLACEHOLDER_OWNER if owner is None else owner
    for kind in PRIMARY_KEYS:
        table = layout.tables.get(kind)
        full = definitions.definition(ddl.backend, kind, layout.schema, layout.name(kind), default)
        if table is None:
            if kind not in layout.foreign:
                yield _create(layout, ddl, full, _READ_WRITE, f"Create table {full.name}")
            continue
        if names := [name for name in wanted.columns.get(kind, ()) if name not in table.columns]:
            columns = [ddl.column(full.c[name], default if name == "owner" else None) for name in names]
            yield ddl.add_columns(table, columns, f"Add {', '.join(names)} to {table.name}")
        if owner is not None:
            for step in default_owner(layout, ddl, owner, [kind]):
                # On SQLite a later default is a trigger, which needs the label to know the inserts of 0.3.
                if "protocol_version" not in (*table.columns, *names):
                    raise UsageError("The owner of 0.3 rows can be changed only with an upgrade to head.")
                yield step
        for index in wanted.indexes_on(kind):
            if not table.index_on(index.columns):
                name = ddl.free_index_name(table, index.pattern.format(table.name))
                yield from ddl.create_index(table, name, index.columns, f"Build index {name}")
    for name in wanted.tables:
        if name not in layout.namesakes:
            full = definitions.definition(ddl.backend, name, layout.schema, name)
            yield _create(layout, ddl, full, _READ_WRITE, f"Create table {name}")


def default_owner(layout: Layout, ddl: Ddl, owner: str, kinds: Sequence[Kind]) -> Iterator[Step]:
    for table in (layout.tables[kind] for kind in kinds):
        if "owner" in table.columns and table.columns["owner"].default != owner:
            summary = f"Give what 0.3 inserts into {table.name} the owner {owner!r}"
            yield Step(summary, ddl.set_default_owner(table, owner), table)


def bookkeeping(layout: Layout, ddl: Ddl) -> Iterator[Step]:
    """Our own tables and the version table, and the agent's rights on them."""
    for table in (*layout.records.tables.all(), _version_table(layout)):
        # An init container runs `current --check` as the agent.
        privileges = ("SELECT",) if table.name == VERSION_TABLE else own.AGENT_PRIVILEGES.get(table.name, ())
        if table.name not in layout.records.present:
            yield _create(layout, ddl, table, privileges, "")
        elif ddl.may_grant(layout.records.present[table.name]) and (
            grants := missing_grants(layout, ddl, table, privileges)
        ):
            yield Step("", grants)
    # A quarantined row keeps the columns of every revision.
    if (originals := layout.records.present.get(own.ORIGINALS)) and (
        lacking := [column for column in layout.records.tables.originals.c if column.name not in originals.columns]
    ):
        yield ddl.add_columns(originals, [ddl.column(column, None) for column in lacking], "")


def missing_grants(layout: Layout, ddl: Ddl, table: Table, privileges: Sequence[str]) -> tuple[str, ...]:
    """Grants on `table` for the other roles that write tasks, since those are the agent's."""
    tasks, existing = layout.tables.get(Kind.TASKS), layout.records.present.get(table.name)
    return tuple(
        statement
        for role, held in sorted(tasks.grants.items() if tasks else ())
        if "INSERT" in held and not set(privileges) <= (existing.grants.get(role, set()) if existing else set())
        for statement in ddl.grant(table, privileges, role)
    )


def stamp(layout: Layout, ddl: Ddl, stamps: Sequence[str]) -> Iterator[Step]:
    """Leave exactly `stamps` in the version table."""
    if sorted(stamps) == layout.stamps:
        return
    name, literals = ddl.name(_version_table(layout)), [ddl.literal(value) for value in stamps]
    statements = [
        *(insert_once(name, ["version_num"], value, f"version_num = {value}") for value in literals),
        f"DELETE FROM {name}" + (f" WHERE version_num NOT IN ({', '.join(literals)})" if literals else ""),
    ]
    yield Step(f"Stamp revision {', '.join(stamps) or 'base'}", tuple(statements))


def guard(layout: Layout, ddl: Ddl, kinds: Sequence[Kind], *, on: bool) -> Iterator[Step]:
    for table in (layout.tables[kind] for kind in kinds):
        if on and not table.guarded:
            yield Step(f"Refuse inserts from 0.3 into {table.name}", ddl.add_guard(table), table)
        elif on and table.guard_outdated:
            yield Step(f"Refuse updates from 0.3 in {table.name}", ddl.add_guard(table), table)
        elif table.guarded and not on:
            yield Step(f"Allow inserts from 0.3 into {table.name}", ddl.drop_guard(table), table)


def assert_no_v10_rows(layout: Layout, ddl: Ddl) -> Iterator[Step]:
    """Stops a script. The engines share no statement that raises, but all refuse NULL in such a column."""
    tables = [layout.tables[kind] for kind in layout.row_kinds if "protocol_version" in layout.tables[kind].columns]
    found = " OR ".join(
        f"EXISTS (SELECT 1 FROM {ddl.name(table)} WHERE protocol_version = '{V10}')" for table in tables
    )
    if tables:
        statements = (
            "CREATE TEMPORARY TABLE a2a_db_gate (run_a2a_db_rollback_first INTEGER NOT NULL)",
            f"INSERT INTO a2a_db_gate VALUES (CASE WHEN {found} THEN NULL ELSE 1 END)",
            "DROP TABLE a2a_db_gate",
        )
        yield Step("Stop if any row is labelled 1.0", statements)


def removals(layout: Layout, ddl: Ddl, unwanted: Additions) -> Iterator[Step]:
    for name in unwanted.tables:
        if table := layout.added(name):
            yield Step(f"Drop table {table.name}", (f"DROP TABLE {ddl.name(table)}",), table)
    for kind in layout.row_kinds:
        table = layout.tables[kind]
        for declared in unwanted.indexes_on(kind):
            for index in table.indexes:
                if index.columns == declared.columns or index.name == ddl.index_name(
                    declared.pattern.format(table.name)
                ):
                    yield ddl.drop_index(table, index.name, f"Drop index {index.name}")
        if names := [name for name in unwanted.columns.get(kind, ()) if name in table.columns]:
            if "protocol_version" in names:
                yield from guard(layout, ddl, [kind], on=False)
            yield ddl.drop_columns(table, names, f"Drop {', '.join(names)} from {table.name}")


def forgotten_tables(layout: Layout, *, keep_originals: bool) -> list[TableInfo]:
    """Our tables, if this is the last agent in them."""
    if not layout.records.enrolled.keys() <= {layout.scope}:
        return []
    names = (
        own.RANGES,
        own.INSTANCES,
        *[own.ORIGINALS] * (not keep_originals),
        own.HISTORY,
        own.FORMER_OWNERS,
        own.STATE,
    )
    return [layout.records.present[name] for name in names if name in layout.records.present]


def forget_agent(layout: Layout, ddl: Ddl, *, keep_originals: bool) -> Iterator[Step]:
    """Remove this agent from our tables, and the tables themselves after the last agent."""
    for table in (dropped := forgotten_tables(layout, keep_originals=keep_originals)):
        yield Step("", (f"DROP TABLE {ddl.name(table)}",))
    if not dropped and layout.scope in layout.records.enrolled:
        for table in filter(None, map(layout.records.present.get, (own.RANGES, own.FORMER_OWNERS, own.STATE))):
            yield Step("", (f"DELETE FROM {ddl.name(table)} WHERE tasks_table = {ddl.literal(layout.scope)}",))


def _create(layout: Layout, ddl: Ddl, table: Table, privileges: Sequence[str], summary: str) -> Step:
    grants = missing_grants(layout, ddl, table, privileges) if ddl.may_grant(None) else ()
    handing_over = ddl.hand_over("TABLE", ddl.name(table), layout.tables.get(Kind.TASKS))
    return Step(summary, (*ddl.create_table(table), *grants, *handing_over))


def _version_table(layout: Layout) -> Table:
    existing = layout.records.present.get(VERSION_TABLE)
    return definitions.version_table(existing.schema if existing else layout.schema)


def insert_once(table: str, columns: Sequence[str], values: str, same: str) -> str:
    return (
        f"INSERT INTO {table} ({', '.join(columns)})\nSELECT {values}\n"
        f"FROM (SELECT 1) one WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE {same})"
    )
