"""What a command is pointed at."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlalchemy.ext.asyncio import AsyncEngine

from a2a_db.db import urls
from a2a_db.errors import UsageError
from a2a_db.names import DEADLINE, Tables


@dataclass(frozen=True)
class Target:
    """Which database and tables to work on.

    `database` is a URL, or an engine whose pool can lend two connections. `deadline` is how many seconds
    to keep retrying when a lock is taken or the connection is lost. With `queue_for_locks` off, MySQL and
    MariaDB never wait in line for a busy table, which can fail a live save. `replication_ready` says that the
    other side of a logical replication has been changed first.
    """

    database: str | AsyncEngine = field(repr=False)
    tables: Tables = field(default_factory=Tables)
    deadline: float = DEADLINE
    queue_for_locks: bool = True
    replication_ready: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.database, str) and self.tables.schema is None:
            # A URL that cannot be parsed is reported when it is used.
            with suppress(UsageError):
                object.__setattr__(self, "tables", replace(self.tables, schema=urls.schema(urls.parse(self.database))))
