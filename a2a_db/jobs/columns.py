"""Selecting rows by their label."""

from sqlalchemy import ColumnElement, or_

from a2a_db.db.table_info import TableInfo
from a2a_db.formats import V10


def labelled(table: TableInfo, *, v10: bool) -> ColumnElement[bool]:
    label = table.sql.c.protocol_version
    return label == V10 if v10 else or_(label.is_(None), label != V10)
