"""The tables that are really in the database. A stamp or a recorded phase never stands in for this look."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Column, DateTime, String

from a2a_db.db.table_info import TableInfo
from a2a_db.names import PRIMARY_KEYS, TASKS_TABLE, Kind, Tables
from a2a_db.records.scope import Records
from a2a_db.schema.definitions import AT_HEAD, SIGNATURES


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
    # The tables that have a name which a revision gives to a new table, be they the SDK's or not.
    namesakes: dict[str, TableInfo] = field(default_factory=dict)
    stamps: list[str] = field(default_factory=list)

    def name(self, kind: Kind) -> str:
        return self.tables[kind].name if kind in self.tables else self.names.name(kind)

    def added(self, name: str) -> TableInfo | None:
        """The table that a revision adds under this name, if it is there."""
        table = self.namesakes.get(name)
        return table if table and SIGNATURES[name] <= table.columns.keys() else None

    @property
    def scope(self) -> str:
        """The key of this agent in our tables."""
        return self.records.scope

    @property
    def expanded(self) -> bool:
        return not self.missing_columns()

    @property
    def is_enrolled(self) -> bool:
        """Whether the agent has a row in our state table."""
        return self.scope in self.records.enrolled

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
            f"column {self.name(kind)}.{name}"
            for kind in self.row_kinds
            for name, column in AT_HEAD.columns[kind].items()
            if not usable(self.tables[kind], column)
        ]

    def missing_indexes(self) -> list[str]:
        return [
            f"a valid index on {self.name(kind)} ({', '.join(index.columns)})"
            for kind in self.row_kinds
            for index in AT_HEAD.indexes_on(kind)
            if index.columns[0] in self.tables[kind].columns and not self.tables[kind].index_on(index.columns)
        ]

    def missing(self) -> list[str]:
        absent = [name for name in AT_HEAD.tables if name not in self.namesakes]
        if Kind.PUSH not in self.tables and Kind.PUSH not in self.foreign:
            absent.insert(0, self.name(Kind.PUSH))
        return [
            *self.missing_columns(),
            *self.missing_indexes(),
            *(f"table {name}" for name in absent),
        ]


def usable(table: TableInfo, declared: Column[Any]) -> bool:
    if (column := table.columns.get(declared.name)) is None:
        return False
    if isinstance(declared.type, DateTime):
        return column.is_time
    return column.is_text or not isinstance(declared.type, String)
