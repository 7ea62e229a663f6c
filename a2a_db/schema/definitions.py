"""The SDK's tables, as they should be."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import JSON, BigInteger, Column, Index, Integer, LargeBinary, MetaData, String, Table

from a2a_db.db.backend import Backend
from a2a_db.names import CONTENT, MAX_OWNER_LENGTH, VERSION_TABLE, Kind

# A table that has all of these columns is taken for A2A's.
SIGNATURES = {
    Kind.TASKS: {"id", "kind", *CONTENT[Kind.TASKS]},
    Kind.PUSH: {"task_id", "config_id", "config_data"},
    Kind.VERSIONS: {"task_id", "owner", "version"},
    Kind.EVENTS: {"seq", "task_id", "owner", "task_version", "event_data"},
}

OWNER_INDEXES = {
    Kind.TASKS: ("idx_{}_owner_last_updated", ("owner", "last_updated")),
    Kind.PUSH: ("ix_{}_owner", ("owner",)),
}


@dataclass
class Additions:
    """What some revisions add to a 0.3 database."""

    columns: dict[Kind, list[str]] = field(default_factory=dict)
    owner_indexes: list[Kind] = field(default_factory=list)
    tables: list[Kind] = field(default_factory=list)

    def add_columns(self, kind: Kind, *names: str) -> None:
        self.columns.setdefault(kind, []).extend(names)


# What the whole chain adds. Commands that only look use this, and so start without loading Alembic.
AT_HEAD = Additions(
    {Kind.TASKS: ["owner", "last_updated", "protocol_version"], Kind.PUSH: ["owner", "protocol_version"]},
    [Kind.TASKS, Kind.PUSH],
    [Kind.VERSIONS, Kind.EVENTS],
)


def definition(backend: Backend, kind: Kind, schema: str | None, name: str, owner: str | None = None) -> Table:
    """A table at head. `owner` is the default for the inserts of 0.3."""
    owner_column = Column("owner", backend.exact_string(MAX_OWNER_LENGTH), server_default=owner)
    items: list[Any]
    if kind is Kind.TASKS:
        items = [
            Column("id", String(36), primary_key=True),
            Column("context_id", String(36), nullable=False),
            Column("kind", String(16), nullable=False),
            *(Column(column, JSON, nullable=column != "status") for column in CONTENT[kind]),
            owner_column,
            Column("last_updated", backend.precise_datetime()),
            Index(f"ix_{name}_id", "id"),
        ]
    elif kind is Kind.PUSH:
        items = [
            Column("task_id", String(36), primary_key=True),
            Column("config_id", String(255), primary_key=True),
            Column("config_data", LargeBinary, nullable=False),
            owner_column,
        ]
    elif kind is Kind.VERSIONS:
        items = [
            Column("task_id", String(36), primary_key=True),
            owner_column,
            Column("version", BigInteger, nullable=False),
        ]
    else:
        items = [
            Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
            Column("task_id", String(36), nullable=False),
            owner_column,
            Column("task_version", BigInteger, nullable=False),
            Column("event_data", LargeBinary, nullable=False),
            Index(f"ix_{name}_task_id", "task_id"),
        ]
    if kind in OWNER_INDEXES:
        pattern, key = OWNER_INDEXES[kind]
        items += [Column("protocol_version", String(16)), Index(pattern.format(name), *key)]
    return Table(name, MetaData(schema=schema), *items)


def version_table(schema: str | None) -> Table:
    """Alembic's version table, under the name that the SDK's tool gives it."""
    table = Table(VERSION_TABLE, MetaData(schema=schema), Column("version_num", String(32), primary_key=True))
    table.primary_key.name = f"{VERSION_TABLE}_pkc"
    return table
