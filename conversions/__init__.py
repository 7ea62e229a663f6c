"""What an agent imports. The import itself gives the SDK's stores our rules: see `hooks` and `rules`."""

from importlib import import_module
from importlib.util import find_spec

try:
    import a2a.types.a2a_pb2  # noqa: F401
except ImportError as error:
    raise ImportError("a2a_db.conversions needs a2a-sdk 1.0.0 or later in the same environment.") from error

from a2a_db.conversions.functions import (
    core_to_compat_push_notification_config_model,
    core_to_compat_task_model,
    push_notification_config_model_to_core,
    task_model_to_core,
)
from a2a_db.conversions.hooks import config_store, handler, old_clients, routes, sender, task_store  # noqa: F401
from a2a_db.conversions.rolling import (
    RollingPushNotificationConfigStore,
    RollingPushNotificationSender,
    RollingTaskStore,
    install,
)

if find_spec("a2a.server.cluster"):
    import_module("a2a_db.conversions.hooks.cluster_store")

__all__ = [
    "RollingPushNotificationConfigStore",
    "RollingPushNotificationSender",
    "RollingTaskStore",
    "core_to_compat_push_notification_config_model",
    "core_to_compat_task_model",
    "install",
    "push_notification_config_model_to_core",
    "task_model_to_core",
]
