"""What is really in the database. A stamp or a recorded phase never stands in for this look."""

from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from a2a_db.database import Database
from a2a_db.engines.base import Backend, Trouble
from a2a_db.engines.catalog import TableInfo
from a2a_db.errors import A2ADBError, BusyError, NotSafeError, UsageError
from a2a_db.names import VERSION_TABLE, Kind, Phase, Tables
from a2a_db.records.state import AgentState, read_all
from a2a_db.records.tables import NAMES, STATE, OwnTables, own_tables
from a2a_db.schema.shape import AT_HEAD, KEYS, OWNER_INDEXES, SIGNATURES
from a2a_db.session import Session

OPTIONS = {Kind.TASKS: "--tasks-table", Kind.PUSH: "--push-notification-configs-table"}


@dataclass
class Layout:
    backend: Backend
    names: Tables
    # Where new tables go.
    schema: str | None
    tables: dict[Kind, TableInfo] = field(default_factory=dict)
    # Another application's tables that have one of the SDK's names.
    foreign: dict[Kind, TableInfo] = field(default_factory=dict)
    # A2A tables that were not named, such as another agent's.
    others: dict[Kind, list[TableInfo]] = field(default_factory=dict)
    # Our tables and the version table.
    bookkeeping: dict[str, TableInfo] = field(default_factory=dict)
    stamps: list[str] = field(default_factory=list)
    agents: list[AgentState] = field(default_factory=list)

    def name(self, kind: Kind) -> str:
        return self.tables[kind].name if kind in self.tables else self.names.name(kind)

    @property
    def scope(self) -> str:
        """The key of this agent in our tables."""
        return self.name(Kind.TASKS)

    @property
    def own(self) -> OwnTables:
        return own_tables(self.backend, self.schema)

    @property
    def state(self) -> AgentState | None:
        return next((agent for agent in self.agents if agent.tasks_table == self.scope), None)

    @property
    def phase(self) -> Phase | None:
        """The recorded phase, if the schema bears it out. The SDK's tool records none."""
        if self.missing_columns():
            return None
        return self.state.phase if self.state else Phase.EXPANDED

    @property
    def row_kinds(self) -> list[Kind]:
        return [kind for kind in KEYS if kind in self.tables]

    @property
    def push_sharers(self) -> list[AgentState]:
        """Other agents that keep their push configs in the same table."""
        return [a for a in self.agents if a.push_table == self.name(Kind.PUSH) and a.tasks_table != self.scope]

    @property
    def contractible_kinds(self) -> list[Kind]:
        """A push config table that agents share moves on with the last of them."""
        held_back = any(not agent.phase.writes_v10 for agent in self.push_sharers)
        return [kind for kind in self.row_kinds if not (held_back and kind is Kind.PUSH)]

    @property
    def push_shared(self) -> bool:
        """Whether the push config table may hold another agent's rows, counting agents with no record."""
        recorded = {agent.tasks_table for agent in self.agents}
        neighbours = (table for table in self.others[Kind.TASKS] if table.schema == self.schema)
        return bool(self.push_sharers) or any(table.name not in recorded for table in neighbours)

    def missing_columns(self) -> list[str]:
        """What keeps 1.x from running. The SDK creates a missing push config table by itself."""
        if Kind.TASKS not in self.tables:
            return [f"table {self.scope}"]
        return [
            f"column {self.name(kind)}.{column}"
            for kind in self.row_kinds
            for column in AT_HEAD.columns[kind]
            if not _usable(self.tables[kind], column)
        ]

    def missing_indexes(self) -> list[str]:
        return [
            f"a valid index on {self.name(kind)} ({', '.join(OWNER_INDEXES[kind][1])})"
            for kind in self.row_kinds
            if "owner" in self.tables[kind].columns and not self.tables[kind].index_on(OWNER_INDEXES[kind][1])
        ]

    def missing(self) -> list[str]:
        absent = [
            kind for kind in Kind if kind is not Kind.TASKS and kind not in self.tables and kind not in self.foreign
        ]
        return [
            *self.missing_columns(),
            *self.missing_indexes(),
            *(f"table {self.name(kind)}" for kind in absent),
        ]


def check_names(backend: Backend, names: Tables) -> None:
    limit = backend.catalog.longest_name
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
    wanted = [*(names.name(kind) for kind in Kind), *NAMES, VERSION_TABLE]
    schema, named, others = await session.backend.catalog.tables(session, names.schema, wanted)
    layout = Layout(session.backend, names, schema)
    for kind in Kind:
        if table := named.get(names.name(kind)):
            (layout.tables if SIGNATURES[kind] <= table.columns.keys() else layout.foreign)[kind] = table
    layout.others = {kind: [t for t in others if SIGNATURES[kind] <= t.columns.keys()] for kind in KEYS}
    layout.bookkeeping = {name: named[name] for name in NAMES if name in named and named[name].schema == schema}
    if versions := named.get(VERSION_TABLE):
        layout.bookkeeping[VERSION_TABLE] = versions
        layout.stamps = sorted(stamp for (stamp,) in await session.rows(select(versions.sql.c.version_num)))
    if STATE in layout.bookkeeping:
        layout.agents = await read_all(session, layout.own.state)
    return layout


def check_tables(layout: Layout, *, create: bool = False) -> None:
    """Refuse tables that are not A2A's, that 0.3 cannot be using, or that were probably named by mistake."""
    for kind, option in OPTIONS.items():
        name, table = layout.name(kind), layout.tables.get(kind)
        candidates = ", ".join(_shown(other, layout) for other in layout.others[kind])
        found = f" A2A tables of that kind: {candidates}." if candidates else ""
        if kind in layout.foreign:
            raise A2ADBError(
                f"The table {name} is not A2A's, and is left alone.{found} Name the agent's with {option}."
            )
        if table is None and candidates and not create:
            raise A2ADBError(
                f"There is no table {name}.{found} Name the agent's with {option} (and --schema), "
                "or run `a2a-db --create` for a new agent that wants its own."
            )
        if table is not None:
            _check_columns(layout, table, kind)


def _check_columns(layout: Layout, table: TableInfo, kind: Kind) -> None:
    if kind is Kind.TASKS and "context_id" not in table.columns:
        ddl = layout.backend.ddl(layout.backend)
        old = next((name for name in table.columns if name.lower() == "contextid"), None)
        if old is None:
            raise A2ADBError(f"The table {table.name} has no context_id, so it is not A2A's. Name the agent's table.")
        rename = f"ALTER TABLE {ddl.name(table)} RENAME COLUMN {ddl.quote(old)} TO context_id"
        raise A2ADBError(
            f"The table {table.name} has the column contextId of a2a-sdk 0.2, which neither 0.3 nor 1.x can use. "
            f"Stop every 0.2 instance, run `{rename}`, and run this again."
        )
    for name in AT_HEAD.columns[kind]:
        if name in table.columns and not _usable(table, name):
            raise A2ADBError(
                f"{table.name}.{name} exists with the type {table.columns[name].type}, which 1.x cannot use. "
                "Rename that column, and run this again."
            )


def _usable(table: TableInfo, name: str) -> bool:
    column = table.columns.get(name)
    return column is not None and (column.is_time if name == "last_updated" else column.is_text)


def _shown(table: TableInfo, layout: Layout) -> str:
    return table.name if table.schema == layout.schema else f"{table.schema}.{table.name}"


async def load(database: Database, *, expanded: bool = False) -> Layout:
    """The layout for a command that works on an existing agent's rows."""
    layout = await database.read(lambda session: look(session, database.tables))
    if Kind.PUSH not in layout.tables and layout.state is None:
        # 0.3 creates this table on first use, and another agent's is then no sign of a mistake.
        recorded = {agent.push_table for agent in layout.agents}
        layout.others[Kind.PUSH] = [table for table in layout.others[Kind.PUSH] if table.name not in recorded]
    check_tables(layout)
    if layout.state and layout.state.push_table != layout.name(Kind.PUSH):
        raise A2ADBError(
            f"{layout.scope} was expanded with the push config table {layout.state.push_table}. Name it with "
            f"{OPTIONS[Kind.PUSH]}, or run `a2a-db` with the new name if the agent has moved to another."
        )
    if expanded and (missing := layout.missing_columns()):
        raise NotSafeError(f"{database.address} is not expanded: it lacks {', '.join(missing)}. Run `a2a-db` first.")
    return layout
