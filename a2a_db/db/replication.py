"""What a server can tell about its replicas, or about itself as one."""

from dataclasses import dataclass

from a2a_db.db.session import Session
from a2a_db.errors import UsageError

# A place in the primary's log. Later places compare greater.
LogPosition = tuple[int, ...]


@dataclass(frozen=True)
class Primary:
    # None where the server does not say, or not to this role.
    position: LogPosition | None = None
    server_id: int | None = None


@dataclass(frozen=True)
class Replica:
    name: str
    # How far it has applied the primary's log, where that is known.
    position: LogPosition | None = None
    # The lag in seconds by its own account, which misses what it has not received. Infinite if it has stopped.
    reported_lag: float = 0.0


class Replication:
    async def primary(self, session: Session) -> Primary:
        raise UsageError("This database has no replicas. Leave out --max-replica-lag.")

    async def replicas(self, session: Session) -> list[Replica]:
        """Ask the primary for those that follow it."""
        raise NotImplementedError

    async def as_replica(self, session: Session, name: str, primary: Primary) -> list[Replica]:
        """Ask a replica about itself. It has one entry for each source, and none if it is no replica."""
        raise NotImplementedError
