"""The tables that are really in the database. A stamp or a recorded phase never stands in for this look."""

from dataclasses import dataclass, field

from a2a_db.db.table_info import TableInfo
from a2a_db.names import PRIMARY_KEYS, TASKS_TABLE, Kind, Tables
from a2a_db.records.scope import Records
from a2a_db.schema.definitions import AT_HEAD, OWNER_INDEXES


@dataclass
class Layout:
    names: Tables
    # Where new tables go.
    schema: str | None
    tables: dict[Kind, TableInfo]
    records: Records
    # Another application's tables that have one of the SDK's names.
    foreign: dict[Kind, TableInfo] = field(default_factory=dict)
    # A2A tables that were not named, such as another agent's.
    others: dict[Kind, list[TableInfo]] = field(default_factory=dict)
    stamps: list[str] = field(default_factory=list)

    def name(self, kind: Kind) -> str:
        return self.tables[kind].name if kind in self.tables else self.names.name(kind)

    @property
    def scope(self) -> str:
        """The key of this agent in our tables."""
        return self.records.scope

    @property
    def expanded(self) -> bool:
        return not self.missing_columns()

    @property
    def row_kinds(self) -> list[Kind]:
        return [kind for kind in PRIMARY_KEYS if kind in self.tables]

    @property
    def push_shared(self) -> bool:
        """Whether the push config table may hold another agent's rows, counting agents with no record."""
        neighbours = (table for table in self.others[Kind.TASKS] if table.schema == self.schema)
        return bool(self.records.push_sharers) or any(table.name not in self.records.enrolled for table in neighbours)

    @property
    def push_candidates(self) -> list[TableInfo]:
        """The push config tables that could be meant, if there are several and nothing says which is this agent's."""
        paired = self.names.names_push_table or self.scope in self.records.enrolled or self.scope == TASKS_TABLE
        others = [table for table in self.others[Kind.PUSH] if table.schema == self.schema]
        return [self.tables[Kind.PUSH], *others] if others and Kind.PUSH in self.tables and not paired else []

    def shown(self, table: TableInfo) -> str:
        return table.name if table.schema == self.schema else f"{table.schema}.{table.name}"

    def missing_columns(self) -> list[str]:
        """What keeps 1.x from running. The SDK creates a missing push config table by itself."""
        if Kind.TASKS not in self.tables:
            return [f"table {self.scope}"]
        return [
            f"column {self.name(kind)}.{column}"
            for kind in self.row_kinds
            for column in AT_HEAD.columns[kind]
            if not usable(self.tables[kind], column)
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


def usable(table: TableInfo, name: str) -> bool:
    column = table.columns.get(name)
    return column is not None and (column.is_time if name == "last_updated" else column.is_text)
