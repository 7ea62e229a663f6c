"""A session with a server, across a network that may go silent."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy import event

from a2a_db.db import silence
from a2a_db.db.session import Session

T = TypeVar("T")

# Seconds for which another run's session must have been silent to be named.
NOTICEABLE = 2
_PACKET = "a2a_db_packet"


class RemoteSession(Session):
    driver: Any = None
    _lost = False
    _asked_at = 0.0
    _seen_at_work = False

    async def prepare(self) -> None:
        self._turn = asyncio.Lock()
        self.driver = (await self.connection.get_raw_connection()).driver_connection
        dialect = self.connection.dialect
        if not event.contains(dialect, "do_execute_no_params", _execute_packet):
            event.listen(dialect, "do_execute_no_params", _execute_packet)

    async def close(self) -> None:
        """It takes a few seconds at most, and an interrupt waits for it, so that a caller's pool is left whole."""
        closing = asyncio.ensure_future(self._close_in_time())
        try:
            await asyncio.shield(closing)
        finally:
            await asyncio.wait([closing])

    async def _close_in_time(self) -> None:
        await self.dismiss_helpers()
        with suppress(Exception):
            await silence.answer(self._close(), 2, hang_up=self.hang_up)

    async def _close(self) -> None:
        if self._lost:
            with suppress(Exception):
                await self.connection.invalidate()
        await super().close()

    async def answer(self, ask: Callable[[], Awaitable[T]]) -> T:
        async with self._turn:
            if self._lost:
                raise silence.SilenceError(min(time.monotonic() - self._asked_at, self.patience))
            self._seen_at_work, self._asked_at = False, time.monotonic()
            return await silence.answer(ask(), self.patience, still_working=self._at_work, hang_up=self.hang_up)

    def seen_at_work(self) -> None:
        """Called by a watcher of a long statement, which spares this session a connection of its own to find out."""
        self._seen_at_work = True

    async def _at_work(self) -> bool:
        if self._seen_at_work:
            self._seen_at_work = False
            return True
        witness = await self._open_another()
        try:
            assert isinstance(witness, RemoteSession)
            # Its own silence is this session's to judge.
            witness.patience = float("inf")
            return await self.is_at_work(witness)
        finally:
            await witness.close()

    def hang_up(self) -> None:
        self._lost = True
        self.terminate()

    async def together(self, sql: str) -> Sequence[Any]:
        """Send text in one message, and read every result. SQLAlchemy still logs it and runs its events."""
        found: list[Sequence[Any]] = []

        async def send(driver: Any) -> None:
            found.append(await self.send(driver, sql))

        await self.raw(sql, **{_PACKET: send})
        return found[0]

    @abstractmethod
    async def send(self, driver: Any, sql: str) -> Sequence[Any]:
        """Have the driver's connection run several statements."""

    @abstractmethod
    def terminate(self) -> None:
        """Drop the connection without a word."""

    @abstractmethod
    async def is_at_work(self, witness: "RemoteSession") -> bool:
        """Whether `witness` sees the server running a statement of this session."""


def _execute_packet(cursor: Any, statement: str, context: Any) -> bool:
    send = context.execution_options.get(_PACKET)
    if send:
        context.root_connection.connection.dbapi_connection.run_async(send)
    return bool(send)
