"""What a command is pointed at."""

from dataclasses import dataclass, field

from sqlalchemy.ext.asyncio import AsyncEngine

from a2a_db.names import DEADLINE, Tables


@dataclass(frozen=True)
class Target:
    """Which database and tables to work on.

    `database` is a URL, or an engine whose pool can lend two connections. `deadline` is how many seconds
    to keep retrying when a lock is taken or the connection is lost. With `queue_for_locks` off, MySQL and
    MariaDB never wait in line for a busy table, which can fail a live save.
    """

    database: str | AsyncEngine = field(repr=False)
    tables: Tables = field(default_factory=Tables)
    deadline: float = DEADLINE
    queue_for_locks: bool = True
