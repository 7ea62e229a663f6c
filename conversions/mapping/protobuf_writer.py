"""Protobuf to 1.0 JSON, written out by field: `MessageToDict` spends its time on reflection."""

from datetime import timedelta
from typing import Any

import msgspec
from a2a.types.a2a_pb2 import AuthenticationInfo, Role, Task, TaskPushNotificationConfig, TaskState

from a2a_db.conversions.mapping.protobuf_reader import NESTING_BUDGET
from a2a_db.formats import Json, timestamps
from a2a_db.formats.codec import from_double
from a2a_db.formats.notes import Note
from a2a_db.formats.numbers import LARGEST_EXACT
from a2a_db.formats.tasks import TaskJson

_ROLES = {number: name for name, number in Role.items()}
_STATES = {number: name for name, number in TaskState.items()}

# Replaced whenever a number is written that may be the rounding of another. A caller compares it before and after.
last_rounded = [object()]


def task(source: Task) -> TaskJson:
    status: Json = {}
    source_status = source.status
    if state := source_status.state:
        status["state"] = _STATES[state]
    if source_status.HasField("message"):
        status["message"] = _message(source_status.message)
    if source_status.HasField("timestamp"):
        timestamp = source_status.timestamp
        status["timestamp"] = timestamps.join(timestamps.EPOCH + timedelta(0, timestamp.seconds), timestamp.nanos)
    # Slicing a repeated field is faster than iterating over it.
    return (
        status,
        list(map(_artifact, source.artifacts[:])) or None,
        list(map(_message, source.history[:])) or None,
        _struct(source.metadata, NESTING_BUDGET) if source.HasField("metadata") else None,
    )


def push_config(source: TaskPushNotificationConfig | AuthenticationInfo) -> Json:
    result: Json = {}
    for field, value in source.ListFields():
        result[field.json_name] = value if isinstance(value, str) else push_config(value)
    return result


def _message(source: Any) -> Json:
    result: Json = {}
    if value := source.message_id:
        result["messageId"] = value
    if value := source.context_id:
        result["contextId"] = value
    if value := source.task_id:
        result["taskId"] = value
    if value := source.role:
        result["role"] = _ROLES.get(value, value)
    if value := source.parts[:]:
        result["parts"] = list(map(_part, value))
    if source.HasField("metadata") and (value := _struct(source.metadata, NESTING_BUDGET)):
        result["metadata"] = value
    if value := source.extensions:
        result["extensions"] = value[:]
    if value := source.reference_task_ids:
        result["referenceTaskIds"] = value[:]
    return result


def _artifact(source: Any) -> Json:
    result: Json = {}
    if value := source.artifact_id:
        result["artifactId"] = value
    if value := source.name:
        result["name"] = value
    if value := source.description:
        result["description"] = value
    if value := source.parts[:]:
        result["parts"] = list(map(_part, value))
    if source.HasField("metadata"):
        result["metadata"] = _struct(source.metadata, NESTING_BUDGET)
    if value := source.extensions:
        result["extensions"] = value[:]
    return result


def _part(source: Any) -> Json:
    result: Json
    if text := source.text:
        result = {"text": text}
    elif (content := source.WhichOneof("content")) == "data":
        result = {"data": _value(source.data, NESTING_BUDGET)}
    elif content == "raw":
        result = {"raw": msgspec.to_builtins(source.raw)}
    else:
        result = {content: getattr(source, content)} if content else {}
    if source.HasField("metadata"):
        result["metadata"] = _struct(source.metadata, NESTING_BUDGET)
    if value := source.filename:
        result["filename"] = value
    if value := source.media_type:
        result["mediaType"] = value
    return result


def _struct(source: Any, budget: int) -> Json:
    if budget < 3:
        raise Note.TOO_DEEP.error()
    fields = source.fields
    result = {}
    for key in fields:
        item = fields[key]
        result[key] = item.string_value or _value(item, budget - 3)
    return result


def _value(source: Any, budget: int) -> Any:
    if number := source.number_value:
        if abs(number) >= LARGEST_EXACT:
            last_rounded[0] = object()
        return from_double(number)
    kind = source.WhichOneof("kind")
    if kind == "struct_value":
        return _struct(source.struct_value, budget)
    if kind == "list_value":
        if budget < 2:
            raise Note.TOO_DEEP.error()
        return [item.string_value or _value(item, budget - 2) for item in source.list_value.values[:]]
    if kind == "number_value":
        return from_double(number)
    return None if kind in (None, "null_value") else getattr(source, kind)
