"""A store's view of the recorded phase, and its heartbeat. Both happen inside requests.

There is no lock and no background task, so a store may serve any thread and any event loop.
"""

import asyncio
import logging
import os
import socket
import uuid
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.metadata import version
from time import monotonic
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, select
from sqlalchemy.exc import DBAPIError

from a2a_db.conversions.rules.tables import can_read
from a2a_db.db.registry import backend_for
from a2a_db.formats import V03, V10
from a2a_db.names import Kind, Phase
from a2a_db.records import instances
from a2a_db.records.state import PHASE_CACHE
from a2a_db.records.tables import FORMAT_VERSION, own_tables

log = logging.getLogger("a2a_db.conversions")

# Seconds. What stalls the read of the phase mostly stalls the save too, so that read gets longer.
_READ_TIMEOUT = 5.0
_BEAT_TIMEOUT = 1.0
_V10_PHASES = {phase.value for phase in Phase if phase.writes_v10}

Run = Callable[..., Awaitable[Any]]


class Duties(NamedTuple):
    """What a store tells `a2a-db status` about itself."""

    follows_phase: bool
    has_sender: bool


class PhaseLostError(Exception):
    """The phase could not be read in the middle of a save, whose transaction is now void. Saving again works."""


@cache
def _identity(pid: int) -> tuple[str, dict[str, str]]:
    """By process id, so that forked workers each get their own."""
    host = socket.gethostname().encode("ascii", "replace").decode()[:200]
    return uuid.uuid4().hex, {"process": f"{host}:{pid}", "sdk_version": version("a2a-sdk")}


class PhaseFollower:
    def __init__(self, table: Table, kind: Kind) -> None:
        self._table, self._column = table, "tasks_table" if kind is Kind.TASKS else "push_table"
        # The format that the phase calls for. None while no phase has ever been found.
        self.format: str | None = None
        # The label of the last row from a conversion function that was passed in, which wins over the phase.
        self.pinned: str | None = None
        self._due = self._valid_until = self._beat_due = 0.0
        self._reported: tuple[str, Duties] | None = None
        # Set once our tables were found. A store is wary, and looks for them every time, once a save has missed them.
        self._statement: Select[Any] | None = None
        self._wary = False
        self._warned: set[str] = set()

    @property
    def is_due(self) -> bool:
        return monotonic() >= self._due

    @property
    def is_current(self) -> bool:
        return monotonic() < self._valid_until

    def label(self, stored: str | None = None) -> str:
        """0.3 is always safe. But with no phase on record, nothing says that a 1.0 row should go back to it."""
        return self.format or (V10 if stored == V10 else V03)

    async def keep_up(self, run: Run, duties: Duties) -> None:
        # Half way through its term, so that the other requests of a busy store never find it expired.
        self._due = monotonic() + PHASE_CACHE / 2
        if await self._refresh(run) and (monotonic() >= self._beat_due or self._report(duties) != self._reported):
            self._beat_due, self._reported = monotonic() + instances.BEAT_INTERVAL, self._report(duties)
            try:
                await asyncio.wait_for(run(self._beat, *self._reported), _BEAT_TIMEOUT)
            except Exception as error:
                self._warn("heartbeat", f"cannot write a2a_db_instances ({_cause(error)}), so `status` misses it")

    def confirm(self, connection: Connection, stored: str | None) -> str:
        """The label to write, by the phase that a save's own transaction sees."""
        if "phase" not in self._warned:
            try:
                self._read(connection)
            except DBAPIError as error:
                if not self._wary:
                    self._wary = True
                    raise PhaseLostError from error
                self._give_up(error)
        return self.label(stored)

    async def _refresh(self, run: Run, *, retry: bool = True) -> bool:
        """Return whether our tables are there."""
        try:
            found: bool = await asyncio.wait_for(run(self._read), _READ_TIMEOUT)
        except Exception as error:
            # This read may be the first to meet a pooled connection that has died, or a table that has gone.
            if retry and not isinstance(error, asyncio.TimeoutError):
                self._statement = None
                return await self._refresh(run, retry=False)
            if not isinstance(error, DBAPIError):
                self._due = 0.0
            self._give_up(error)
            return False
        self._warned.discard("phase")
        return found

    def _read(self, connection: Connection) -> bool:
        started = monotonic()
        statement: Any = None if self._wary else self._statement
        if statement is None:
            state = own_tables(backend_for(connection.dialect), self._table.schema).state
            if not can_read(connection, state, "phase"):
                self._warn("absent", "finds no table a2a_db_state that it may read, so it writes new tasks as 0.3")
                self._learn(self.format and V03, started)
                return False
            statement = select(state.c.phase, state.c.format_version).where(state.c[self._column] == self._table.name)
        agents = connection.execute(statement).all()
        self._statement = statement
        # Several agents may share one push config table. It moves on when the last of them does.
        moved_on = all(phase in _V10_PHASES and known == FORMAT_VERSION for phase, known in agents)
        self._learn((V10 if moved_on else V03) if agents else self.format and V03, started)
        return True

    def _learn(self, found: str | None, as_of: float) -> None:
        self.format, self._valid_until = found, as_of + PHASE_CACHE

    def _give_up(self, error: Exception) -> None:
        self._learn(V03, monotonic())
        self._warn("phase", f"cannot read a2a_db_state ({_cause(error)}), so it writes 0.3")

    def _report(self, duties: Duties) -> tuple[str, Duties]:
        return self.pinned or self.label(), duties

    def _beat(self, connection: Connection, writing: str, duties: Duties) -> None:
        backend, name = backend_for(connection.dialect), self._table.name
        instance_id, process = _identity(os.getpid())
        facts = {**process, "write_format": writing, "follows_phase": duties.follows_phase and self.pinned is None}
        for subject in [name] * duties.follows_phase + [instances.sender_of(name)] * duties.has_sender:
            key = {"instance_id": instance_id, "table_name": subject}
            instances.beat(connection, backend, own_tables(backend, self._table.schema).instances, key, facts)

    def _warn(self, topic: str, what: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            log.warning("The store for %s %s. Run `a2a-db check`.", self._table.name, what)


def _cause(error: Exception) -> str:
    return type(getattr(error, "orig", error)).__name__
