"""How large a batch is, and when the next may start."""

import asyncio
import math
import time

from a2a_db.batch.ledger import TableLedger
from a2a_db.batch.source import Chosen
from a2a_db.db.session import Session
from a2a_db.errors import BusyError

_MIN_ROWS, _MAX_ROWS = 16, 2000
# What a write takes to name a row, which counts where packets are small.
_BYTES_BESIDE_CONTENT = 500


class Pacer:
    def __init__(self, lock_hold: float, size: int, max_rate: float | None) -> None:
        self._aim, self._max_rate = lock_hold, max_rate
        # The most bytes of content in a batch.
        self.size = size
        self._most = max(1, int(min(_MAX_ROWS, size / _BYTES_BESIDE_CONTENT, max_rate / 4 if max_rate else math.inf)))
        self.rows = min(_MIN_ROWS * 4, self._most)
        self._next_start = self._committed_at = 0.0
        self._round_trip, self._commit = math.inf, 0.0
        self._started_at = time.monotonic()

    def saw_round_trip(self, seconds: float) -> None:
        self._round_trip = min(self._round_trip, seconds)

    def saw_commit(self, seconds: float) -> None:
        self._commit = max(seconds, 0.9 * self._commit)

    def finished(self, chosen: Chosen, writing: float) -> None:
        """`writing` is how many seconds the write took. No lock is held while it travels."""
        rows, held = len(chosen.rows), max(writing - self._round_trip, 1e-6)
        if writing:
            self._committed_at = time.monotonic()
        if held > self._aim:
            self.rows = max(min(self.rows, _MIN_ROWS), int(self.rows * max(self._aim / held, 0.5)))
        elif 2 * rows >= self.rows:
            self.rows = min(self._most, math.ceil(self.rows * min(self._aim / held, 2)))
        if chosen.size:
            # To ask for more than fits would cost a second look at the sizes.
            self.rows = min(self.rows, max(rows * self.size * 4 // (5 * chosen.size), 1))
        if self._max_rate:
            self._next_start = self._started_at + rows / self._max_rate

    async def wait(self) -> None:
        await asyncio.sleep(self._next_start - time.monotonic())
        self._started_at = time.monotonic()

    async def take_write_turn(self, session: Session, ledger: TableLedger) -> None:
        """On a database with one writer, first leave it free for a while since anyone's last batch."""
        last, now = await ledger.last_write(session)
        # That time was taken before the commit, which then kept the database for about as long as ours do.
        idle = min(time.monotonic() - self._committed_at, (now - last).total_seconds() - self._commit)
        await asyncio.sleep(session.backend.writer_pause - max(idle, 0))
        await session.begin_writing()
        if (await ledger.last_write(session))[0] != last:
            raise BusyError("another run of a2a-db is writing")
