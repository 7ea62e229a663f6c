"""A plan as a script, for `--sql`."""

import logging
from collections.abc import Awaitable, Callable

from a2a_db.db import urls
from a2a_db.db.backend import Backend
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.registry import backend_for, backend_named, ddl_for
from a2a_db.db.table_info import ColumnInfo, IndexInfo, TableInfo
from a2a_db.db.target import Target
from a2a_db.declarations import BASE, between
from a2a_db.errors import UnreachableError
from a2a_db.names import PRIMARY_KEYS, VERSION_TABLE
from a2a_db.records.scope import Records
from a2a_db.records.tables import own_tables
from a2a_db.schema import definitions, revisions
from a2a_db.schema.apply import Planner
from a2a_db.schema.inspection import check_names, look
from a2a_db.schema.layout import Layout

log = logging.getLogger(__name__)


async def write(
    target: Target,
    revision: str,
    planner_for: Callable[[str], Planner],
    *,
    unseen: str,
    on_look: Callable[[Database, Layout], Awaitable[None]] | None = None,
) -> str:
    """A script for what the database really needs. If it cannot be reached, it is taken to be at `unseen`."""
    start, _, end = revision.rpartition(":")
    if not start:
        try:
            async with connect(target) as database:
                layout = await database.read(lambda session: look(session, target.tables))
                basis = f"for {ascii(database.address)[1:-1]} as it is now"
                script = _render(target, database.backend, layout, planner_for(end), basis)
                if on_look:
                    await on_look(database, layout)
                return script
        except UnreachableError as error:
            log.warning("%s Meanwhile, the script assumes the SDK's plain tables at revision %s.", error, unseen)
    return _render_unseen(target, revisions.resolve(start or unseen), planner_for(end))


def _render(target: Target, backend: Backend, layout: Layout, planner: Planner, basis: str) -> str:
    ddl = ddl_for(backend)
    steps = list(planner(layout, ddl))
    if not steps:
        return f"-- a2a-db, {basis}: nothing to do.\n"
    outline = "".join(f"--   {step.summary}\n" for step in steps if step.summary)
    return f"-- a2a-db, {basis}.\n{outline}" + "\n\n".join(ddl.script(steps, target.deadline)) + "\n"


def _render_unseen(target: Target, revision: str, planner: Planner) -> str:
    """A script for a database that is taken to have the SDK's plain tables at `revision`."""
    if isinstance(target.database, str):
        backend = backend_named(urls.parse(target.database).get_backend_name())
    else:
        backend = backend_for(target.database.dialect)
    check_names(backend, target.tables)
    ddl, schema = ddl_for(backend), target.tables.schema
    records = Records(own_tables(backend, schema), target.tables.tasks, target.tables.push_configs)
    layout = Layout(target.tables, schema, {}, records, others={kind: [] for kind in PRIMARY_KEYS})
    present = between(BASE, revision)

    def assumed(kind: str, name: str, absent: set[str]) -> TableInfo:
        full = definitions.definition(backend, kind, schema, name)
        columns = {c.name: ColumnInfo(c.type.compile(ddl.dialect).lower()) for c in full.c if c.name not in absent}
        indexes = [IndexInfo(ddl.index_name(i.pattern.format(name)), i.columns) for i in present.indexes_on(kind)]
        return TableInfo(schema, name, columns, indexes)

    for kind in PRIMARY_KEYS:
        later = definitions.AT_HEAD.columns[kind].keys() - present.columns.get(kind, ())
        layout.tables[kind] = assumed(kind, layout.name(kind), later)
    layout.namesakes = {name: assumed(name, name, set()) for name in present.tables}
    if revision != BASE:
        layout.stamps, layout.records.present[VERSION_TABLE] = [revision], TableInfo(schema, VERSION_TABLE)
    return _render(
        target,
        backend,
        layout,
        planner,
        f"for {backend.title} at revision {revision}, written without a look at the database",
    )
