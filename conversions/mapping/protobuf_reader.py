"""1.0 JSON to protobuf, written out by field: `ParseDict` spends its time on reflection."""

from typing import Any

import msgspec
from a2a.types.a2a_pb2 import Role, Task, TaskPushNotificationConfig, TaskState

from a2a_db.formats import Json, spelling, timestamps
from a2a_db.formats.notes import Note
from a2a_db.formats.numbers import LARGEST_EXACT
from a2a_db.formats.tasks import TaskJson

# Protobuf parses 100 nested messages, and a task in a response takes some. An object costs three
# of the rest and an array two.
NESTING_BUDGET = 94

# Protobuf's pure Python implementation takes an enum only by its number.
_ROLES: dict[Any, int] = dict(Role.items())
_STATES: dict[Any, int] = dict(TaskState.items())


def task(task_id: str, context_id: str, content: TaskJson, inexact: list[float]) -> Task:
    """The numbers that the task cannot give back as they were written are added to `inexact`."""
    status, artifacts, history, metadata = content
    result = Task()
    result.id = task_id
    result.context_id = context_id
    if status:
        target: Any = result.status
        target.state = _STATES.get(status.get("state"), 0)
        if "message" in status:
            message = target.message
            message.SetInParent()
            _fill_message(message, status["message"], inexact)
        if "timestamp" in status:
            moment, nanoseconds = timestamps.split(status["timestamp"])
            elapsed = moment - timestamps.EPOCH
            timestamp = target.timestamp
            timestamp.seconds = elapsed.days * 86400 + elapsed.seconds
            timestamp.nanos = nanoseconds
    if artifacts:
        for artifact in artifacts:
            _fill_artifact(result.artifacts.add(), artifact, inexact)
    if history:
        add = result.history.add
        for item in history:
            _fill_message(add(), item, inexact)
    if metadata:
        _fill_struct(result.metadata, metadata, NESTING_BUDGET, inexact)
    return result


def push_config(config: Json) -> TaskPushNotificationConfig:
    get = config.get
    return TaskPushNotificationConfig(
        tenant=get("tenant"),
        id=get("id"),
        task_id=get("taskId"),
        url=get("url"),
        token=get("token"),
        authentication=get("authentication"),
    )


def _fill_message(target: Any, message: Json, inexact: list[float]) -> None:
    for key, value in message.items():
        if value is None:
            continue
        if key == "messageId":
            target.message_id = value
        elif key == "role":
            target.role = _ROLES.get(value, value)
        elif key == "parts":
            _fill_parts(target.parts.add, value, inexact)
        elif key == "contextId":
            target.context_id = value
        elif key == "taskId":
            target.task_id = value
        elif key == "metadata":
            _fill_struct(target.metadata, value, NESTING_BUDGET, inexact)
        elif key == "extensions":
            target.extensions.extend(value)
        elif key == "referenceTaskIds":
            target.reference_task_ids.extend(value)
        else:
            raise Note.BAD_SHAPE.error()


def _fill_artifact(target: Any, artifact: Json, inexact: list[float]) -> None:
    for key, value in artifact.items():
        if value is None:
            continue
        if key == "artifactId":
            target.artifact_id = value
        elif key == "parts":
            _fill_parts(target.parts.add, value, inexact)
        elif key == "name":
            target.name = value
        elif key == "description":
            target.description = value
        elif key == "metadata":
            _fill_struct(target.metadata, value, NESTING_BUDGET, inexact)
        elif key == "extensions":
            target.extensions.extend(value)
        else:
            raise Note.BAD_SHAPE.error()


def _fill_parts(add: Any, parts: list[Json], inexact: list[float]) -> None:
    for part in parts:
        target = add()
        for key, value in part.items():
            if key == "text":
                target.text = value
            elif key == "data":
                _fill_value(target.data, value, NESTING_BUDGET, inexact)
            elif value is None:
                continue
            elif key == "mediaType":
                target.media_type = value
            elif key == "filename":
                target.filename = value
            elif key == "url":
                target.url = value
            elif key == "raw":
                target.raw = _bytes(value)
            elif key == "metadata":
                _fill_struct(target.metadata, value, NESTING_BUDGET, inexact)
            else:
                raise Note.BAD_SHAPE.error()


def _bytes(text: str) -> bytes:
    try:
        # Four times as fast as the standard library, but only for standard base64.
        return msgspec.convert(text, bytes)
    except msgspec.ValidationError:
        return spelling.decode_base64(text)


def _fill_struct(target: Any, value: Json, budget: int, inexact: list[float]) -> None:
    if budget < 3:
        raise Note.TOO_DEEP.error()
    if not value:
        target.SetInParent()
    fields = target.fields
    for key, item in value.items():
        if type(item) is str:
            fields[key].string_value = item
        else:
            _fill_value(fields[key], item, budget - 3, inexact)


def _fill_value(target: Any, value: Any, budget: int, inexact: list[float]) -> None:
    kind = type(value)
    if kind is int:
        target.number_value = value
        if not -LARGEST_EXACT <= value <= LARGEST_EXACT:
            inexact.append(value)
    elif kind is dict:
        _fill_struct(target.struct_value, value, budget, inexact)
    elif kind is str:
        target.string_value = value
    elif kind is float:
        if value - value != 0:
            raise Note.BAD_NUMBER.error()
        target.number_value = value
        if value.is_integer():
            inexact.append(value)
    elif kind is list:
        if budget < 2:
            raise Note.TOO_DEEP.error()
        items = target.list_value
        if not value:
            items.SetInParent()
        add = items.values.add
        for item in value:
            _fill_value(add(), item, budget - 2, inexact)
    elif kind is bool:
        target.bool_value = value
    elif value is None:
        target.null_value = 0
    else:
        raise Note.BAD_SHAPE.error()
