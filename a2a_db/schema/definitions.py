"""The SDK's tables, as they should be: those of 0.3, with all that the revisions add."""

from typing import Any

from sqlalchemy import JSON, Column, Index, LargeBinary, MetaData, String, Table

from a2a_db.db.backend import Backend
from a2a_db.declarations import at_head
from a2a_db.names import CONTENT, VERSION_TABLE, Kind

AT_HEAD = at_head()

_V03: dict[str, list[Column[Any]]] = {
    Kind.TASKS: [
        Column("id", String(36), primary_key=True),
        Column("context_id", String(36), nullable=False),
        Column("kind", String(16), nullable=False),
        *(Column(column, JSON, nullable=column != "status") for column in CONTENT[Kind.TASKS]),
    ],
    Kind.PUSH: [
        Column("task_id", String(36), primary_key=True),
        Column("config_id", String(255), primary_key=True),
        Column("config_data", LargeBinary, nullable=False),
    ],
}

# A table that has all of these columns is taken for A2A's. 0.2 had another name for context_id.
SIGNATURES = {
    name: {column.name for column in columns if name not in _V03 or column.name != "context_id"}
    for name, columns in {**_V03, **AT_HEAD.tables}.items()
}


def definition(backend: Backend, kind: str, schema: str | None, name: str, owner: str | None = None) -> Table:
    """The table whose default name is `kind`, at head. `owner` is the default for the inserts of 0.3."""
    declared = [*_V03[kind], *AT_HEAD.columns[Kind(kind)].values()] if kind in _V03 else AT_HEAD.tables[kind]
    columns = (
        Column(
            column.name,
            backend.spelled(column.type),
            primary_key=column.primary_key,
            nullable=column.nullable,
            server_default=owner if column.name == "owner" else None,
        )
        for column in declared
    )
    indexes = [Index(index.pattern.format(name), *index.columns) for index in AT_HEAD.indexes_on(kind)]
    return Table(
        name, MetaData(schema=schema), *columns, *indexes, *[Index(f"ix_{name}_id", "id")] * (kind == Kind.TASKS)
    )


def version_table(schema: str | None) -> Table:
    """Alembic's version table, under the name that the SDK's tool gives it."""
    table = Table(VERSION_TABLE, MetaData(schema=schema), Column("version_num", String(32), primary_key=True))
    table.primary_key.name = f"{VERSION_TABLE}_pkc"
    return table
