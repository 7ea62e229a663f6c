"""The tables of the SDK's versioned cluster store."""

from a2a_db.names import Kind
from a2a_db.schema.definitions import Additions

revision = "b5e3d1c8a2f7"
down_revision = "38ce57e08137"


def upgrade(additions: Additions) -> None:
    additions.tables += [Kind.VERSIONS, Kind.EVENTS]


# Going down removes just what going up adds.
downgrade = upgrade
