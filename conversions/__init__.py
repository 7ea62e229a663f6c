"""What an agent's Store set-up imports. Importing it registers the listeners in `listeners.py`."""

try:
    import a2a.types.a2a_pb2  # noqa: F401
except ImportError as error:
    raise ImportError("a2a_db.conversions needs a2a-sdk 1.0.0 or later in the same environment.") from error

from a2a_db.conversions import listeners  # noqa: F401
from a2a_db.conversions.functions import (
    core_to_compat_push_notification_config_model,
    core_to_compat_task_model,
    push_notification_config_model_to_core,
    task_model_to_core,
)
from a2a_db.conversions.rolling_configs import RollingPushNotificationConfigStore
from a2a_db.conversions.rolling_tasks import RollingTaskStore

__all__ = [
    "RollingPushNotificationConfigStore",
    "RollingTaskStore",
    "core_to_compat_push_notification_config_model",
    "core_to_compat_task_model",
    "push_notification_config_model_to_core",
    "task_model_to_core",
]
