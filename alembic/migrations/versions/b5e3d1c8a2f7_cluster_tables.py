"""The tables of the SDK's versioned cluster store."""

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, String

from a2a_db.declarations import Additions, ExactString
from a2a_db.names import MAX_OWNER_LENGTH, Kind

revision = "b5e3d1c8a2f7"
down_revision = "38ce57e08137"


def upgrade(op: Additions) -> None:
    op.create_table(
        Kind.VERSIONS.value,
        Column("task_id", String(36), primary_key=True),
        Column("owner", ExactString(MAX_OWNER_LENGTH)),
        Column("version", BigInteger, nullable=False),
    )
    op.create_table(
        Kind.EVENTS.value,
        Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("task_id", String(36), nullable=False),
        Column("owner", ExactString(MAX_OWNER_LENGTH)),
        Column("task_version", BigInteger, nullable=False),
        Column("event_data", LargeBinary, nullable=False),
    )
    op.create_index("ix_{}_task_id", Kind.EVENTS.value, ["task_id"])
