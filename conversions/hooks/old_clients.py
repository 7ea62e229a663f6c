"""The SDK's adapter for 0.3 clients, which serves JSON-RPC, REST and gRPC alike."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from a2a.compat.v0_3 import types as v03
from a2a.compat.v0_3.request_handler import RequestHandler03
from a2a.server.context import ServerCallContext
from a2a.utils.errors import TaskNotCancelableError

from a2a_db.conversions.hooks import as_v03, old_errors
from a2a_db.conversions.hooks.sender import HELD_KEY
from a2a_db.conversions.hooks.wrapping import Wrapping
from a2a_db.conversions.rules.saves import SENT_KEY
from a2a_db.conversions.rules.state import database_store
from a2a_db.formats import numbers

sdk = Wrapping(RequestHandler03)


@sdk
async def on_message_send(self: Any, request: Any, context: ServerCallContext) -> Any:
    _note_numbers(request, context)
    held: dict[str, Any] = {}
    # An application's unit tests may pass a stand-in for the context.
    state = getattr(context, "state", {})
    if getattr(request.params.configuration, "blocking", None) is not False:
        state[HELD_KEY] = held
    try:
        with old_errors.reworded():
            result = await sdk.on_message_send(self, request, context)
    finally:
        state.pop(HELD_KEY, None)
    if isinstance(result, v03.Task) and result.status.state in (v03.TaskState.submitted, v03.TaskState.working):
        await asyncio.gather(*(deliver() for deliver in held.values()))
    return await _mended(self, result)


@sdk
async def on_get_task(self: Any, request: Any, context: ServerCallContext) -> Any:
    return await _mended(self, await sdk.on_get_task(self, request, context))


@sdk
async def on_cancel_task(self: Any, request: Any, context: ServerCallContext) -> Any:
    try:
        return await _mended(self, await sdk.on_cancel_task(self, request, context))
    except TaskNotCancelableError:
        store = database_store(getattr(self.request_handler, "task_store", None))
        if not (store and (task := await store.get(request.params.id, context))):
            raise
        raise old_errors.not_cancelable(task) from None


@sdk
async def on_message_send_stream(self: Any, request: Any, context: ServerCallContext) -> AsyncIterator[Any]:
    _note_numbers(request, context)
    with old_errors.reworded():
        async with aclosing(sdk.on_message_send_stream(self, request, context)) as responses:
            async for response in responses:
                await _mended(self, response.result)
                yield response


@sdk
async def on_subscribe_to_task(self: Any, request: Any, context: ServerCallContext) -> AsyncIterator[Any]:
    with old_errors.reworded():
        async with aclosing(sdk.on_subscribe_to_task(self, request, context)) as responses:
            async for response in responses:
                await _mended(self, response.result)
                yield response
                # 1.x would keep the stream open for the next turn.
                if getattr(response.result, "final", False):
                    return


async def _mended(adapter: Any, result: Any) -> Any:
    await as_v03.mend(result, database_store(getattr(adapter.request_handler, "task_store", None)))
    return result


def _note_numbers(request: Any, context: ServerCallContext) -> None:
    """The message is about to become protobuf. Its exact numbers go beside it, to the save."""
    message = as_v03.payloads(request.params.message)
    if numbers.any_inexact(message):
        context.state[SENT_KEY] = message
