"""The label that says which format a row is in."""

from a2a_db.names import Kind
from a2a_db.schema.definitions import Additions

revision = "38ce57e08137"
down_revision = "6419d2d130f6"


def upgrade(additions: Additions) -> None:
    additions.add_columns(Kind.TASKS, "protocol_version")
    additions.add_columns(Kind.PUSH, "protocol_version")


# Going down removes just what going up adds.
downgrade = upgrade
