"""Owners, and the time by which their tasks are listed."""

from a2a_db.names import Kind
from a2a_db.schema.definitions import Additions

revision = "6419d2d130f6"
down_revision = None


def upgrade(additions: Additions) -> None:
    additions.add_columns(Kind.TASKS, "owner", "last_updated")
    additions.add_columns(Kind.PUSH, "owner")
    additions.owner_indexes += [Kind.TASKS, Kind.PUSH]


# Going down removes just what going up adds.
downgrade = upgrade
