"""Tasks and push configs to and from the values of their columns."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig

from a2a_db.conversions.mapping import protobuf_reader, protobuf_writer
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V03, Json, codec, encryption, push_configs, tasks, timestamps
from a2a_db.formats.encryption import Cipher
from a2a_db.formats.notes import SHAPE_ERRORS, Note
from a2a_db.formats.reading import Reading
from a2a_db.formats.tasks import STATES_TO_V03, TaskJson

# The attributes of the SDK's model that hold a TaskJson.
CONTENT = ("status", "artifacts", "history", "task_metadata")

ERRORS = (*SHAPE_ERRORS, OverflowError, SystemError)


class Webhook(NamedTuple):
    config: TaskPushNotificationConfig
    # The version of A2A whose payloads it expects.
    version: str


def read_task(task_id: str, context_id: str, content: Any, inexact: list[float], *, parse: bool = False) -> Task:
    """Read the four JSON columns, in either format. With `parse` they are still text.

    The numbers that the task cannot give back as they were written are added to `inexact`.
    """
    try:
        if parse:
            content = tuple(map(codec.loads, content))
        if content[0].get("state") in STATES_TO_V03:
            try:
                return protobuf_reader.task(task_id, context_id, content, inexact)
            except ERRORS:
                # Some column is in the other format, or is not spelled as the SDK writes it.
                pass
        return protobuf_reader.task(task_id, context_id, tasks.to_v10(content, Reading()), inexact)
    except ERRORS as error:
        raise _named(error, f"Task {task_id!r} cannot be read", "Run `a2a-db check`.") from None


def write_task(task: Task, label: str) -> tuple[TaskJson, datetime | None]:
    """Return the four JSON columns in the format `label`, and `last_updated`."""
    try:
        content = protobuf_writer.task(task)
        return in_format(content, label), timestamps.last_updated(content[0].get("timestamp"))
    except ERRORS as error:
        raise _named(error, f"Task {task.id!r} was not saved", "The stored row is unchanged.") from None


def task_attributes(task: Task, owner: str, label: str) -> dict[str, Any]:
    (status, artifacts, history, metadata), last_updated = write_task(task, label)
    return {
        "id": task.id,
        "context_id": task.context_id,
        "kind": "task",
        "owner": owner,
        "last_updated": last_updated,
        "status": status,
        "artifacts": artifacts,
        "history": history,
        "task_metadata": metadata,
        "protocol_version": label,
    }


def in_format(content: TaskJson, label: str) -> TaskJson:
    """1.0 content as the SDK of that format stores it."""
    if label == V03:
        return tasks.to_v03(content)
    status, artifacts, history, metadata = content
    return status, artifacts or [], history or [], metadata or None


def read_config(task_id: str, config_id: str, data: bytes, label: str | None, ciphers: Iterable[Cipher]) -> Webhook:
    try:
        config = _opened(task_id, data, label, ciphers)
        return Webhook(protobuf_reader.push_config(config), push_configs.expected_version(config))
    except ERRORS as error:
        remedy = "Give the store its encryption_key." if encryption.is_token(data) else "Run `a2a-db check`."
        raise _named(error, f"Push config {config_id!r} of task {task_id!r} cannot be read", remedy) from None


def config_attributes(task_id: str, webhook: Webhook, owner: str, label: str, cipher: Cipher | None) -> dict[str, Any]:
    content = protobuf_writer.push_config(webhook.config)
    content.pop("taskId", None)
    return {
        "task_id": task_id,
        "config_id": webhook.config.id,
        "owner": owner,
        "config_data": _sealed(push_configs.expecting(webhook.version, content, task_id), label, cipher),
        "protocol_version": label,
    }


def config_in_format(task_id: str, data: bytes, old_label: str | None, label: str, cipher: Cipher | None) -> bytes:
    return _sealed(_opened(task_id, data, old_label, [cipher] if cipher else []), label, cipher)


def _opened(task_id: str, data: bytes, label: str | None, ciphers: Iterable[Cipher]) -> Json:
    return push_configs.to_v10(codec.loads(encryption.unseal_with(data, ciphers)[0]), task_id, Reading(), label)


def _sealed(config: Json, label: str, cipher: Cipher | None) -> bytes:
    data = codec.dumps(push_configs.to_v03(config) if label == V03 else config)
    return cipher.encrypt(data) if cipher else data


def _named(error: Exception, subject: str, remedy: str) -> UnreadableRowError:
    """Say which row failed and why. The original message may quote its content, so it is dropped."""
    if not isinstance(error, UnreadableRowError):
        if isinstance(error, OverflowError):
            error = Note.BAD_NUMBER.error()
        else:
            error = (Note.BAD_TEXT if isinstance(error, UnicodeError | SystemError) else Note.BAD_SHAPE).error()
    return UnreadableRowError(error.note, f"{subject}: {error}. {remedy}")
