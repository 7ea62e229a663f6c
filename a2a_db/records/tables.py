"""The definitions of our tables. Users' databases hold them, so they never change: a new need gets a new table."""

from functools import cache

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, MetaData, String, Table, Text

from a2a_db.db.backend import Backend
from a2a_db.declarations import opaque_columns
from a2a_db.names import PRIMARY_KEYS, Kind

FORMAT_VERSION = 1

STATE = "a2a_db_state"
INSTANCES = "a2a_db_instances"
RANGES = "a2a_db_ranges"
ORIGINALS = "a2a_db_originals"
HISTORY = "a2a_db_history"
FORMER_OWNERS = "a2a_db_former_owners"
# The first release had only these, and most commands need no more. Expand adds the others.
ESSENTIAL = (STATE, INSTANCES, RANGES, ORIGINALS)
NAMES = (*ESSENTIAL, HISTORY, FORMER_OWNERS)

# What the agent's role needs for the rolling stores.
AGENT_PRIVILEGES = {STATE: ("SELECT",), INSTANCES: ("SELECT", "INSERT", "UPDATE", "DELETE")}


def saved_as(kind: Kind, column: str) -> str:
    """Where the originals keep a column of a row. That of a later revision must not meet one of their own names."""
    return f"{kind.name.lower()}_{column}" if column in opaque_columns(kind) else column


class OwnTables:
    def __init__(self, backend: Backend, schema: str | None) -> None:
        self.metadata = MetaData(schema=schema)
        name, time, binary = backend.exact_string(191), backend.precise_datetime(), backend.long_binary()
        self.state = self._table(
            STATE,
            Column("tasks_table", name, primary_key=True),
            Column("push_table", name, nullable=False),
            Column("format_version", Integer, nullable=False),
            Column("phase", String(16), nullable=False),
            Column("changed_at", time, nullable=False),
        )
        self.instances = self._table(
            INSTANCES,
            Column("instance_id", String(32), primary_key=True),
            Column("table_name", name, primary_key=True),
            Column("process", String(255), nullable=False),
            Column("sdk_version", String(64), nullable=False),
            Column("write_format", String(16), nullable=False),
            Column("follows_phase", Boolean, nullable=False),
            Column("seen_at", time, nullable=False),
        )
        self.ranges = self._table(
            RANGES,
            Column("run_id", String(32), primary_key=True),
            Column("number", Integer, primary_key=True, autoincrement=False),
            Column("tasks_table", name, nullable=False),
            Column("job", String(32), nullable=False),
            Column("settings", String(64), nullable=False),
            Column("planned_rows", BigInteger, nullable=False),
            Column("done_rows", BigInteger, nullable=False),
            Column("batches", BigInteger, nullable=False),
            Column("done", Boolean, nullable=False),
            Column("checkpoint", binary, nullable=False),
            Column("updated_at", time, nullable=False),
        )
        self.originals = self._table(
            ORIGINALS,
            Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
            Column("format_version", Integer, nullable=False),
            Column("tasks_table", name, nullable=False),
            # A digest of the tasks table and the task id, which may be too long to index.
            Column("task_digest", String(32), nullable=False),
            Column("task_id", Text, nullable=False),
            Column("config_id", Text),
            Column("saved_by", String(16), nullable=False),
            Column("saved_at", time, nullable=False),
            Column("reason", String(255), nullable=False),
            Column("format", String(16)),
            # A digest of the content that took its place. NULL for a quarantined row.
            Column("replaced_by", String(32)),
            *(Column(column, Text) for column in ("context_id", "kind", "owner")),
            *(Column(column, binary) for column in ("status", "artifacts", "history", "metadata", "config_data")),
            *(
                Column(saved_as(kind, name), backend.spelled(column.type))
                for kind in PRIMARY_KEYS
                for name, column in opaque_columns(kind).items()
            ),
            Index(f"ix_{ORIGINALS}_task_digest", "task_digest"),
        )
        self.history = self._table(
            HISTORY,
            Column("run_id", String(32), primary_key=True),
            Column("tasks_table", name, nullable=False),
            Column("command", String(32), nullable=False),
            Column("options", binary, nullable=False),
            Column("role", Text),
            Column("os_user", String(255), nullable=False),
            Column("host", String(255), nullable=False),
            Column("pid", Integer, nullable=False),
            Column("version", String(64), nullable=False),
            Column("started_at", time, nullable=False),
            # The last sign of life, and so in the end the time of the outcome.
            Column("seen_at", time, nullable=False),
            Column("outcome", String(16), nullable=False),
            Column("result", binary),
        )
        self.former_owners = self._table(
            FORMER_OWNERS,
            Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
            Column("tasks_table", name, nullable=False),
            # A digest of where the new owners came from, and one of the task as in the originals.
            Column("source", String(32), nullable=False),
            Column("task_digest", String(32), nullable=False),
            Column("former_owner", Text),
            Column("given_owner", Text, nullable=False),
            Index("ix_a2a_db_former_task_digest", "task_digest"),
        )

    def _table(self, name: str, *items: Column | Index) -> Table:  # type: ignore[type-arg]
        return Table(name, self.metadata, *items, mysql_charset="utf8mb4", mysql_engine="InnoDB")

    def all(self) -> list[Table]:
        return [self.state, self.instances, self.ranges, self.originals, self.history, self.former_owners]


@cache
def own_tables(backend: Backend, schema: str | None) -> OwnTables:
    return OwnTables(backend, schema)
