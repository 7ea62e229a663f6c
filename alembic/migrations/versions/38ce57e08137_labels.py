"""The label that says which format a row is in."""

from sqlalchemy import Column, String

from a2a_db.declarations import Additions
from a2a_db.names import Kind

revision = "38ce57e08137"
down_revision = "6419d2d130f6"


def upgrade(op: Additions) -> None:
    op.add_column(Kind.TASKS, Column("protocol_version", String(16)))
    op.add_column(Kind.PUSH, Column("protocol_version", String(16)))
