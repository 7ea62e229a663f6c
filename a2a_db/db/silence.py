"""Waiting on a network that may never answer, and may never report that it is gone."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")

_TICK = 0.25


class SilenceError(ConnectionError):
    def __init__(self, seconds: float) -> None:
        super().__init__("it does not answer")
        self.seconds = seconds


async def abandon(task: "asyncio.Future[Any]", grace: float = 0.25) -> None:
    """Cancel a task, and then its cleaning up, which may wait on the same network."""
    while not task.done():
        task.cancel()
        await asyncio.wait([task], timeout=grace)
    if not task.cancelled():
        task.exception()


async def answer(
    question: Awaitable[T],
    patience: float,
    *,
    still_working: Callable[[], Awaitable[bool]] | None = None,
    hang_up: Callable[[], None] | None = None,
) -> T:
    """Wait for `question`, until `patience` seconds have passed in which `still_working` was never true."""
    pending = asyncio.ensure_future(question)
    asking: asyncio.Future[bool] | None = None
    # Ticks are counted, not the clock, so that time for which this process was frozen is not the server's silence.
    silent = 0.0
    try:
        while not (await asyncio.wait([pending], timeout=_TICK))[0]:
            silent += _TICK
            if asking and asking.done():
                silent = 0 if not asking.exception() and asking.result() else silent
                asking = None
            elif silent >= patience:
                if hang_up:
                    hang_up()
                raise SilenceError(silent)
            if still_working and not asking and silent >= patience / 3 and silent % 1 == 0:
                asking = asyncio.ensure_future(still_working())
        return pending.result()
    finally:
        if asking:
            await abandon(asking)
        # After an interrupt, the driver gets time to have the server cancel the statement.
        await abandon(pending, _TICK if silent >= patience else 2)
