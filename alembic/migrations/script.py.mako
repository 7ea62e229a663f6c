"""${message}"""

from a2a_db.declarations import Additions

revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}


def upgrade(op: Additions) -> None:
    """Declare what this adds. A downgrade removes the same."""
