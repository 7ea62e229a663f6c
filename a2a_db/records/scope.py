"""One agent's part of our tables."""

from dataclasses import dataclass, field

from a2a_db.db.table_info import TableInfo
from a2a_db.records.tables import OwnTables


@dataclass(frozen=True)
class Records:
    tables: OwnTables
    # The name of the agent's tasks table, which is its key in ours.
    scope: str
    push_table: str
    # Those of our tables that exist, and the version table.
    present: dict[str, TableInfo] = field(default_factory=dict)
    # The push config table of each agent that has a row in the state table, by scope.
    enrolled: dict[str, str] = field(default_factory=dict)

    @property
    def push_sharers(self) -> list[str]:
        """Other agents that keep their push configs in the same table."""
        return [scope for scope, table in self.enrolled.items() if table == self.push_table and scope != self.scope]
