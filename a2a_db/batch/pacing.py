"""How large a batch is, and when the next may start."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence

from a2a_db.batch.ledger import Ledger
from a2a_db.db.database import Database
from a2a_db.db.registry import catalog_for
from a2a_db.db.session import Session
from a2a_db.errors import BusyError
from a2a_db.options import BatchOptions

log = logging.getLogger(__name__)

MAX_BYTES = 4 * 2**20
_MIN_ROWS, _MAX_ROWS = 16, 2000
_LAG_INTERVAL = 0.5


class Pacer:
    def __init__(self, database: Database, replicas: Sequence[Database], options: BatchOptions) -> None:
        self._database = database
        self._replicas = replicas
        self._options = options
        self._most = _MAX_ROWS if options.max_rate is None else max(1, min(_MAX_ROWS, int(options.max_rate / 4)))
        self.rows = min(_MIN_ROWS * 4, self._most)
        self._next_start = self._committed_at = self._lag_checked_at = 0.0
        self._started_at = time.monotonic()

    def only_fitted(self, rows: int) -> None:
        self.rows = rows

    def finished(self, rows: int, locked_at: float) -> None:
        now = self._committed_at = time.monotonic()
        held, aim = now - locked_at if locked_at else 0.0, self._database.backend.lock_hold
        if held > aim:
            # Over a slow link the round trips alone take this long, and smaller batches would not help.
            self.rows = max(min(self.rows, _MIN_ROWS), int(self.rows * max(aim / held, 0.5)))
        elif rows >= self.rows:
            self.rows = min(self._most, math.ceil(self.rows * min(aim / max(held, 1e-6), 2)))
        if self._options.max_rate:
            self._next_start = self._started_at + rows / self._options.max_rate

    async def wait(self) -> None:
        await asyncio.sleep(self._next_start - time.monotonic())
        if self._options.max_replica_lag is not None and time.monotonic() - self._lag_checked_at > _LAG_INTERVAL:
            await self._wait_for_replicas(self._options.max_replica_lag)
        self._started_at = time.monotonic()

    async def _wait_for_replicas(self, limit: float) -> None:
        reported = 0.0
        while (lag := await self._lag()) > limit:
            if time.monotonic() - reported > 10:
                reported = time.monotonic()
                behind = "is not replicating, or none is connected" if lag == math.inf else f"is {lag:.1f} s behind"
                log.info("Paused: a replica %s.", behind)
            await asyncio.sleep(_LAG_INTERVAL)
        self._lag_checked_at = time.monotonic()

    async def _lag(self) -> float:
        async def ask(session: Session) -> float:
            return await catalog_for(session.backend).replica_lag(session, on_replica=bool(self._replicas))

        return max([await server.attempt(ask) for server in self._replicas or [self._database]])

    async def take_write_turn(self, session: Session, ledger: Ledger) -> None:
        """On a database with one writer, first leave it free for a while since anyone's last batch."""
        if not (pause := session.backend.writer_pause):
            return
        last = await ledger.last_write(session)
        idle = min(time.monotonic() - self._committed_at, (last[1] - last[0]).total_seconds() if last else pause)
        await asyncio.sleep(pause - max(idle, 0))
        await session.begin_writing()
        again = await ledger.last_write(session)
        if last and again and again[0] != last[0]:
            raise BusyError("another run of a2a-db is writing")
