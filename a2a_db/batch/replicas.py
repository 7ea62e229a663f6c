"""Holding a run back while a replica lags."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from a2a_db.db import bulk
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.replication import LogPosition, Primary, Replica
from a2a_db.db.target import Target
from a2a_db.errors import A2ADBError, UsageError
from a2a_db.options import BatchOptions

log = logging.getLogger(__name__)

_INTERVAL = 0.5


class Replicas:
    """A replica's lag is the age of the oldest position of the primary that it has not reached.

    Its own account would not do: one that has stopped receiving has applied all that it knows of.
    """

    def __init__(self, database: Database, named: Sequence[Database], limit: float | None) -> None:
        self._database, self._named, self._limit = database, named, limit
        self._positions: deque[tuple[LogPosition, float]] = deque()
        self._seen: set[str] = set()
        self._looked_at = -math.inf

    async def wait(self) -> None:
        if self._limit is None or time.monotonic() - self._looked_at < _INTERVAL:
            return
        began = moved_at = time.monotonic()
        reported, before = began - 9, None
        while behind := [(replica, lag) for replica, lag in await self._lags() if lag > self._limit]:
            (replica, lag), now = max(behind, key=lambda pair: pair[1]), time.monotonic()
            if replica.position != before or (replica.position is None and lag < math.inf):
                before, moved_at = replica.position, now
            if now - moved_at > (deadline := self._database.target.deadline):
                raise A2ADBError(
                    f"Gave up after {deadline:g} s: the replica {replica.name} is not replicating. "
                    "Mend it, or name the others with --replica-url, and run again to resume."
                )
            if now - reported > 10:
                reported = now
                state = "has stopped, or has yet to catch up" if lag == math.inf else f"is {lag:.1f} s behind"
                log.info("Paused: the replica %s %s.", replica.name, state)
            await asyncio.sleep(min(0.02 + (now - began) / 2, _INTERVAL))
        self._looked_at = time.monotonic()

    async def look(self) -> tuple[Primary, list[Replica]]:
        replication = bulk.replication_of(self._database.backend)
        primary = await self._database.read(replication.primary)
        if not self._named:
            return primary, await self._database.read(replication.replicas)
        replicas = []
        for server in self._named:
            found = await server.read(partial(replication.as_replica, name=server.address, primary=primary))
            if not found:
                raise UsageError(f"The --replica-url for {server.address} leads to a server that is not a replica.")
            replicas += found
        return primary, replicas

    async def _lags(self) -> list[tuple[Replica, float]]:
        (primary, replicas), now, positions = await self.look(), time.monotonic(), self._positions
        if primary.position:
            # How long the primary has been at its first position is not known, so a replica has to reach that.
            positions.append((primary.position, now if positions or self._looked_at > 0 else -math.inf))
        reached = [replica.position for replica in replicas if replica.position]
        while len(positions) > 1 and all(position >= positions[0][0] for position in reached):
            positions.popleft()
        # A standby that disconnects is no longer listed.
        gone = self._seen - {replica.name for replica in replicas}
        self._seen |= {replica.name for replica in replicas}
        lags = [(Replica(name), math.inf) for name in gone]
        for replica in replicas:
            since = next((at for position, at in positions if replica.position and replica.position < position), now)
            lags.append((replica, max(now - since, replica.reported_lag)))
        return lags


@asynccontextmanager
async def watching(database: Database, options: BatchOptions) -> AsyncIterator[Replicas]:
    if options.replica_urls and options.max_replica_lag is None:
        raise UsageError("--replica-url needs --max-replica-lag.")
    async with AsyncExitStack() as stack:
        named = [
            await stack.enter_async_context(connect(Target(url, deadline=database.target.deadline)))
            for url in options.replica_urls
        ]
        yield Replicas(database, named, options.max_replica_lag)
