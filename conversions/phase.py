"""A rolling store's view of the recorded phase, and its heartbeat. Both happen inside requests."""

import asyncio
import logging
import os
import socket
import uuid
from functools import cache
from importlib.metadata import version
from time import monotonic

from sqlalchemy import Connection, select

from a2a_db.conversions.statements import Runner
from a2a_db.db.registry import backend_for
from a2a_db.db.trouble import Trouble
from a2a_db.formats import V03, V10
from a2a_db.names import Phase
from a2a_db.records import instances
from a2a_db.records.state import PHASE_CACHE
from a2a_db.records.tables import FORMAT_VERSION, own_tables

log = logging.getLogger("a2a_db.conversions")

# Seconds. What stalls the read of the phase mostly stalls the save too, so that read gets longer.
_READ_TIMEOUT = 5.0
_BEAT_TIMEOUT = 1.0
_V10_PHASES = {phase.value for phase in Phase if phase.writes_v10}


@cache
def _identity(pid: int) -> tuple[str, dict[str, str]]:
    """By process id, so that forked workers each get their own."""
    host = socket.gethostname().encode("ascii", "replace").decode()[:200]
    return uuid.uuid4().hex, {"process": f"{host}:{pid}", "sdk_version": version("a2a-sdk")}


class PhaseFollower:
    def __init__(self, runner: Runner, state_column: str) -> None:
        self._runner = runner
        self._state_column = state_column
        self._lock = asyncio.Lock()
        self._format = V03
        self._valid_until = self._refreshed_at = self._beat_due = 0.0
        self._beat_format: str | None = None
        self._failed: set[str] = set()
        # The label of the last row from a conversion function that was passed in, which wins over the phase.
        self.pinned: str | None = None

    async def write_format(self) -> str:
        if (asked := monotonic()) >= self._valid_until:
            async with self._lock:
                if asked >= self._refreshed_at:
                    await self._refresh()
        return self._format

    async def touch(self) -> None:
        """Keep the heartbeat going in a store that only reads. It never waits for another request's refresh."""
        if monotonic() >= self._beat_due and not self._lock.locked():
            await self.write_format()

    async def _refresh(self) -> None:
        started = monotonic()
        settled = await self._learn_format()
        self._refreshed_at = monotonic()
        if not settled:
            self._beat_due = started + PHASE_CACHE
            return
        self._valid_until = started + PHASE_CACHE
        writing = self.pinned or self._format
        if started >= self._beat_due or writing != self._beat_format:
            self._beat_due, self._beat_format = started + instances.BEAT_INTERVAL, writing
            try:
                await asyncio.wait_for(self._runner.call(self._beat, writing), _BEAT_TIMEOUT)
            except Exception as error:
                self._warn("heartbeat", "cannot write a2a_db_instances, so `a2a-db status` does not see it", error)

    async def _learn_format(self, *, retry: bool = True) -> bool:
        """Return whether the answer may be cached. After a passing failure, only those waiting write 0.3."""
        try:
            self._format = await asyncio.wait_for(self._runner.call(self._read_format), _READ_TIMEOUT)
        except Exception as error:
            timed_out, trouble = isinstance(error, asyncio.TimeoutError), self._runner.backend.trouble(error)
            # This read may be the first to meet a pooled connection that has died.
            if retry and trouble is Trouble.DISCONNECTED and not timed_out:
                return await self._learn_format(retry=False)
            self._format = V03
            self._warn("phase", "cannot read a2a_db_state, so it writes 0.3", error)
            return not timed_out and trouble not in (Trouble.DISCONNECTED, Trouble.BUSY)
        self._failed.discard("phase")
        return True

    def _read_format(self, connection: Connection) -> str:
        state = own_tables(backend_for(connection.dialect), None).state
        statement = select(state.c.phase, state.c.format_version).where(
            state.c[self._state_column] == self._runner.table_name
        )
        # Several agents may share one push config table. It moves on when the last of them does.
        agents = connection.execute(statement).all()
        moved_on = agents and all(phase in _V10_PHASES and known == FORMAT_VERSION for phase, known in agents)
        return V10 if moved_on else V03

    def _beat(self, connection: Connection, writing: str) -> None:
        backend = backend_for(connection.dialect)
        instance_id, process = _identity(os.getpid())
        key = {"instance_id": instance_id, "table_name": self._runner.table_name}
        facts = {**process, "write_format": writing, "follows_phase": self.pinned is None}
        instances.beat(connection, backend, own_tables(backend, None).instances, key, facts)
        connection.commit()

    def _warn(self, topic: str, what: str, error: Exception) -> None:
        if topic not in self._failed:
            self._failed.add(topic)
            cause = type(getattr(error.__cause__ or error, "orig", error)).__name__
            log.warning("The store for %s %s (%s). Run `a2a-db check`.", self._runner.table_name, what, cause)
