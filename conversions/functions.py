"""The conversion functions for the SDK's own stores. Bind their keywords with `functools.partial`."""

from collections.abc import Sequence

from a2a.server.models import PushNotificationConfigModel, TaskModel
from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig

from a2a_db.conversions.mapping import columns, models
from a2a_db.conversions.mapping.columns import Webhook
from a2a_db.conversions.rules.callers import registered_version
from a2a_db.formats import V03, encryption
from a2a_db.formats.encryption import Cipher, Key
from a2a_db.names import PUSH_TABLE, TASKS_TABLE


def core_to_compat_task_model(task: Task, owner: str, *, table_name: str = TASKS_TABLE) -> TaskModel:
    """Write a task so that 0.3 can read it. In a store, the row goes to that store's table."""
    model: TaskModel = models.build(models.task_model(table_name), columns.task_attributes(task, owner, V03))
    return model


def task_model_to_core(task_model: TaskModel) -> Task:
    """Read a task row in either format, whatever its label says."""
    return models.read_task(task_model, [])


def core_to_compat_push_notification_config_model(
    task_id: str,
    config: TaskPushNotificationConfig,
    owner: str,
    fernet: Cipher | None = None,
    *,
    table_name: str = PUSH_TABLE,
) -> PushNotificationConfigModel:
    """Write a push config so that 0.3 can read it. In a store, the row goes to that store's table."""
    values = columns.config_attributes(task_id, Webhook(config, registered_version(owner)), owner, V03, fernet)
    model: PushNotificationConfigModel = models.build(models.config_model(table_name), values)
    return model


def push_notification_config_model_to_core(
    model: PushNotificationConfigModel, *, encryption_key: Key | Sequence[Key] | None = None
) -> TaskPushNotificationConfig:
    """Read a push config row in either format. In a store, that store's key is tried before these."""
    label, keys = model.protocol_version, ciphers(encryption_key)
    return columns.read_config(model.task_id, model.config_id, model.config_data, label, keys).config


def ciphers(keys: Key | Sequence[Key] | None) -> list[Cipher]:
    if not keys:
        return []
    return [encryption.cipher(key) for key in ([keys] if isinstance(keys, str | bytes) else keys) if key]
