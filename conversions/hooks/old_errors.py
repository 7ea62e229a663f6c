"""Errors for 0.3 clients, with the codes and the words that 0.3 gave them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from a2a.types.a2a_pb2 import Task, TaskState
from a2a.utils import errors

from a2a_db.conversions.hooks.wrapping import Wrapping
from a2a_db.formats.tasks import STATES_TO_V03

_HTTP_STATUS = {
    errors.InvalidRequestError: 400,
    errors.MethodNotFoundError: 404,
    errors.TaskNotFoundError: 404,
    errors.TaskNotCancelableError: 409,
    errors.ContentTypeNotSupportedError: 415,
    errors.InvalidParamsError: 422,
    errors.InternalError: 500,
    errors.PushNotificationNotSupportedError: 501,
    errors.UnsupportedOperationError: 501,
    errors.InvalidAgentResponseError: 502,
}


@contextmanager
def reworded() -> Iterator[None]:
    try:
        yield
    except errors.A2AError as error:
        if match := re.fullmatch(r"(Task .+ is in terminal state:) (TASK_STATE_\w+)", error.message):
            raise errors.InvalidParamsError(f"{match[1]} {STATES_TO_V03[match[2]]}") from None
        if type(error) is errors.TaskNotFoundError and (match := re.fullmatch(r"(Task .+) not found", error.message)):
            raise errors.TaskNotFoundError(f"{match[1]} was specified but does not exist") from None
        raise


def not_cancelable(task: Task) -> errors.TaskNotCancelableError:
    state = STATES_TO_V03[TaskState.Name(task.status.state)].replace("-", "_")
    return errors.TaskNotCancelableError(f"Task cannot be canceled - current state: TaskState.{state}")


# Each transport is optional.
with suppress(ImportError):
    from a2a.compat.v0_3.rest_adapter import REST03Adapter
    from starlette.responses import JSONResponse

    _rest = Wrapping(REST03Adapter)

    @_rest
    async def _handle_request(self: Any, method: Any, request: Any) -> Any:
        raised: list[errors.A2AError] = []

        async def watched(*arguments: Any) -> Any:
            try:
                return await method(*arguments)
            except errors.A2AError as error:
                raised.append(error)
                raise

        response = await _rest._handle_request(self, watched, request)
        if raised and (status := _HTTP_STATUS.get(type(raised[0]))):
            return JSONResponse({"message": raised[0].message}, status)
        return response


with suppress(ImportError):
    from a2a.compat.v0_3.grpc_handler import CompatGrpcHandler
    from grpc import StatusCode

    _grpc = Wrapping(CompatGrpcHandler)

    @_grpc
    async def abort_context(self: Any, error: errors.A2AError, context: Any) -> None:
        if _HTTP_STATUS.get(type(error)) in (409, 415, 501):
            await context.abort(StatusCode.UNIMPLEMENTED, f"{type(error).__name__}: {error.message}")
        await _grpc.abort_context(self, error, context)
