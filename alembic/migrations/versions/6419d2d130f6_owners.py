"""Owners, and the time by which their tasks are listed."""

from sqlalchemy import Column, DateTime

from a2a_db.declarations import Additions, ExactString
from a2a_db.names import MAX_OWNER_LENGTH, Kind

revision = "6419d2d130f6"
down_revision = None


def upgrade(op: Additions) -> None:
    op.add_column(Kind.TASKS, Column("owner", ExactString(MAX_OWNER_LENGTH)))
    op.add_column(Kind.TASKS, Column("last_updated", DateTime))
    op.create_index("idx_{}_owner_last_updated", Kind.TASKS, ["owner", "last_updated"])
    op.add_column(Kind.PUSH, Column("owner", ExactString(MAX_OWNER_LENGTH)))
    op.create_index("ix_{}_owner", Kind.PUSH, ["owner"])
