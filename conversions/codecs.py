"""Tasks and push configs to and from column values, for the functions and the rolling stores alike."""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig

from a2a_db.conversions import protobuf_reader, protobuf_writer
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V03, codec, encryption, push_configs, tasks, timestamps
from a2a_db.formats.notes import SHAPE_ERRORS, Note
from a2a_db.formats.reading import Reading
from a2a_db.formats.tasks import TaskJson

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_ERRORS = (*SHAPE_ERRORS, OverflowError, SystemError)


def read_task(task_id: str, context_id: str, content: Any, *, parse: bool = False) -> Task:
    """Read the four JSON columns, in either format. With `parse` they are still text."""
    try:
        if parse:
            content = tuple(map(codec.loads, content))
        return protobuf_reader.task(task_id, context_id, tasks.to_v10(content, Reading()))
    except _ERRORS as error:
        raise _named(error, f"Task {task_id!r} cannot be read", "Run `a2a-db check`.") from None


def write_task(task: Task, label: str) -> tuple[TaskJson, datetime | None]:
    """Return the four JSON columns in the format `label`, and `last_updated`."""
    try:
        content = protobuf_writer.task(task)
        status, artifacts, history, metadata = content
        last_updated = timestamps.last_updated(status.get("timestamp"))
        if label == V03:
            return tasks.to_v03(content), last_updated
        return (status, artifacts or [], history or [], metadata or None), last_updated
    except _ERRORS as error:
        raise _named(error, f"Task {task.id!r} was not saved", "The stored row is unchanged.") from None


def read_config(
    task_id: str, config_id: str, data: bytes, keys: Iterable[encryption.Key]
) -> TaskPushNotificationConfig:
    try:
        config = codec.loads(encryption.unseal(data, keys)[0])
        return protobuf_reader.push_config(push_configs.to_v10(config, task_id, Reading()))
    except _ERRORS as error:
        remedy = "Give the reader its encryption_key." if encryption.is_token(data) else "Run `a2a-db check`."
        raise _named(error, f"Push config {config_id!r} of task {task_id!r} cannot be read", remedy) from None


def write_config(task_id: str, config: TaskPushNotificationConfig, label: str, fernet: "Fernet | None") -> bytes:
    content = {**protobuf_writer.push_config(config), "taskId": task_id}
    data = codec.dumps(push_configs.to_v03(content) if label == V03 else content)
    return fernet.encrypt(data) if fernet else data


def _named(error: Exception, subject: str, remedy: str) -> UnreadableRowError:
    """Say which row failed and why. The original message may quote its content, so it is dropped."""
    if not isinstance(error, UnreadableRowError):
        if isinstance(error, OverflowError):
            error = Note.BAD_NUMBER.error()
        else:
            error = (Note.BAD_TEXT if isinstance(error, UnicodeError | SystemError) else Note.BAD_SHAPE).error()
    return UnreadableRowError(error.kind, f"{subject}: {error}. {remedy}")
