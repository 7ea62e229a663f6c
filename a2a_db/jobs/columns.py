"""Selecting tasks and push configs as `Row`s."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, null, or_

from a2a_db.db.backend import Backend, Expression
from a2a_db.db.table_info import TableInfo
from a2a_db.formats import V10
from a2a_db.jobs.rows import Row
from a2a_db.names import CONTENT, PRIMARY_KEYS, Kind


def row_columns(backend: Backend, kind: Kind, table: TableInfo) -> list[Expression]:
    """What `as_rows` takes after the key. Before expand, the new columns read as NULL."""
    c = table.sql.c
    added = [c[name] if name in c else null().label(name) for name in ("owner", "protocol_version", "last_updated")]
    if kind is Kind.PUSH:
        return [*added, c.config_data]
    return [*added, *(backend.json_text(c[name]).label(f"{name}_text") for name in CONTENT[kind])]


def as_rows(kind: Kind, rows: Sequence[Any]) -> list[Row]:
    width = len(PRIMARY_KEYS[kind])
    end = width + 3 + len(CONTENT[kind])
    return [Row(row[:width], row[width], row[width + 1], row[width + 2], row[width + 3 : end]) for row in rows]


def labelled(table: TableInfo, *, v10: bool) -> ColumnElement[bool]:
    label = table.sql.c.protocol_version
    return label == V10 if v10 else or_(label.is_(None), label != V10)
