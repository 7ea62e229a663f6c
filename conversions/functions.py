"""The conversion functions for the SDK's own stores. Bind their keywords with `functools.partial`."""

from collections.abc import Sequence
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING

from a2a.server.models import PushNotificationConfigModel, TaskModel
from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig

from a2a_db.conversions import codecs, models
from a2a_db.formats import V03
from a2a_db.formats.encryption import Key
from a2a_db.names import PUSH_TABLE, TASKS_TABLE

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_TASK_COLUMNS = ("id", "context_id", "status", "artifacts", "history", "task_metadata")
# The ORM's attributes cost a tenth of reading a small task, and are needed only for a column that is not loaded.
_loaded_columns, _columns = itemgetter(*_TASK_COLUMNS), attrgetter(*_TASK_COLUMNS)


def core_to_compat_task_model(task: Task, owner: str, *, table_name: str = TASKS_TABLE) -> TaskModel:
    """Write a task so that 0.3 can read it. Before SDK 1.4.1, a custom table needs `table_name`."""
    (status, artifacts, history, metadata), last_updated = codecs.write_task(task, V03)
    model: TaskModel = models.build(
        models.task_model(table_name),
        {
            "id": task.id,
            "context_id": task.context_id,
            "kind": "task",
            "owner": owner,
            "last_updated": last_updated,
            "status": status,
            "artifacts": artifacts,
            "history": history,
            "task_metadata": metadata,
            "protocol_version": V03,
        },
    )
    return model


def task_model_to_core(task_model: TaskModel) -> Task:
    """Read a task row in either format, whatever its label says."""
    try:
        columns = _loaded_columns(task_model.__dict__)
    except KeyError:
        columns = _columns(task_model)
    return codecs.read_task(columns[0], columns[1], columns[2:])


def core_to_compat_push_notification_config_model(
    task_id: str,
    config: TaskPushNotificationConfig,
    owner: str,
    fernet: "Fernet | None" = None,
    *,
    table_name: str = PUSH_TABLE,
) -> PushNotificationConfigModel:
    """Write a push config so that 0.3 can read it. Before SDK 1.4.1, a custom table needs `table_name`."""
    model: PushNotificationConfigModel = models.build(
        models.config_model(table_name),
        {
            "task_id": task_id,
            "config_id": config.id,
            "owner": owner,
            "config_data": codecs.write_config(task_id, config, V03, fernet),
            "protocol_version": V03,
        },
    )
    return model


def push_notification_config_model_to_core(
    model: PushNotificationConfigModel, *, encryption_key: Key | Sequence[Key] | None = None
) -> TaskPushNotificationConfig:
    """Read a push config row in either format. The SDK passes no key, so bind one, or several."""
    keys = [encryption_key] if isinstance(encryption_key, str | bytes) else encryption_key or []
    return codecs.read_config(model.task_id, model.config_id, model.config_data, filter(None, keys))
