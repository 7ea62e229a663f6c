"""A real table, as the engine's catalog describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import DateTime, TableClause, column, table


@dataclass
class ColumnInfo:
    type: str
    # The default, if it is a text constant.
    default: str | None = None
    collation: str | None = None
    compares_loosely: bool = False

    @property
    def is_text(self) -> bool:
        return "char" in self.type or "text" in self.type

    @property
    def is_time(self) -> bool:
        return self.type.startswith(("timestamp", "datetime"))


@dataclass
class IndexInfo:
    name: str
    columns: tuple[str, ...]
    valid: bool = True
    # On a partition: whether it is part of an index of the parent.
    attached: bool = False


@dataclass
class TableInfo:
    schema: str | None
    name: str
    columns: dict[str, ColumnInfo] = field(default_factory=dict)
    indexes: list[IndexInfo] = field(default_factory=list)
    guarded: bool = False
    # Whether the guard lacks the trigger on updates of push configs, which the first release did not set.
    guard_outdated: bool = False
    estimated_rows: int = 0
    # None unless each partition needs an index of its own.
    partitions: "list[TableInfo] | None" = None
    # Privileges by role, as SQL names the role. Leaves out the role that is asking.
    grants: dict[str, set[str]] = field(default_factory=dict)
    # The role that owns the table, if new tables can be given to it.
    owner: str | None = None
    # Names that are in use, where all the indexes of a schema share one set of names. Only those like ours.
    taken_names: set[str] = field(default_factory=set)
    # The engine's own notes on the table, such as its row format.
    traits: set[str] = field(default_factory=set)

    @cached_property
    def sql(self) -> TableClause:
        columns = (column(name, DateTime if info.is_time else None) for name, info in self.columns.items())
        return table(self.name, *columns, schema=self.schema)

    def index_on(self, columns: Sequence[str]) -> IndexInfo | None:
        return next((index for index in self.indexes if index.valid and index.columns == tuple(columns)), None)
