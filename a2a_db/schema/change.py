"""What expand or downgrade would do to the tables that are there, for the checks to judge beforehand."""

from dataclasses import dataclass, field

from a2a_db.db.table_info import TableInfo
from a2a_db.declarations import Additions
from a2a_db.names import Kind
from a2a_db.schema.layout import Layout


@dataclass(frozen=True)
class Change:
    gains_columns: list[TableInfo] = field(default_factory=list)
    gains_index: list[TableInfo] = field(default_factory=list)
    loses_columns: list[tuple[TableInfo, list[str]]] = field(default_factory=list)
    dropped: list[TableInfo] = field(default_factory=list)

    @property
    def columns_change(self) -> list[TableInfo]:
        return [*self.gains_columns, *(table for table, _ in self.loses_columns)]


def of_expand(layout: Layout, wanted: Additions) -> Change:
    tables = {kind: layout.tables[kind] for kind in layout.row_kinds}
    return Change(
        [table for kind, table in tables.items() if set(wanted.columns.get(kind, ())) - table.columns.keys()],
        [
            table
            for kind, table in tables.items()
            if not all(table.index_on(i.columns) for i in wanted.indexes_on(kind))
        ],
    )


def of_downgrade(layout: Layout, unwanted: Additions, own_tables: list[TableInfo]) -> Change:
    present = (
        (layout.tables[kind], [name for name in layout.tables[kind].columns if name in unwanted.columns.get(kind, ())])
        for kind in layout.row_kinds
    )
    return Change(
        loses_columns=[(table, names) for table, names in present if names],
        dropped=[*filter(None, map(layout.added, unwanted.tables)), *own_tables],
    )


def has_expanded_neighbours(layout: Layout) -> bool:
    return any("owner" in table.columns and table.schema == layout.schema for table in layout.others[Kind.TASKS])


def unshared(layout: Layout, removed: Additions) -> Additions:
    """`removed`, without what another agent still uses."""
    if not has_expanded_neighbours(layout):
        return removed
    kept = [Kind.PUSH] if layout.push_shared else []
    return Additions(
        {kind: names for kind, names in removed.columns.items() if kind not in kept},
        [index for index in removed.indexes if index.table not in kept],
    )
