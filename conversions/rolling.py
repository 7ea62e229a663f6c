"""The classes that follow the recorded phase, and `install`. They are the SDK's own, with other settings."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import httpx
from a2a.server.models import PushNotificationConfigModel, TaskModel
from a2a.server.owner_resolver import OwnerResolver, resolve_user_scope
from a2a.server.tasks import BasePushNotificationSender, PushNotificationConfigStore
from a2a.server.tasks.database_push_notification_config_store import DatabasePushNotificationConfigStore
from a2a.server.tasks.database_task_store import DatabaseTaskStore
from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig
from sqlalchemy.ext.asyncio import AsyncEngine

from a2a_db.conversions.hooks import routes
from a2a_db.conversions.hooks.sender import TASK_STORE
from a2a_db.conversions.mapping import models
from a2a_db.conversions.rules.callers import THE_AGENT
from a2a_db.conversions.rules.state import DEFAULTS, FEEDS_SENDER, SENDER, SETTINGS, Settings, database_store
from a2a_db.names import PUSH_TABLE, TASKS_TABLE


class RollingTaskStore(DatabaseTaskStore):
    """The SDK's store, reading both formats and writing the one that the recorded phase calls for."""

    def __init__(
        self,
        engine: AsyncEngine,
        create_table: bool = True,
        table_name: str = TASKS_TABLE,
        owner_resolver: OwnerResolver = resolve_user_scope,
        core_to_model_conversion: Callable[[Task, str], TaskModel] | None = None,
        model_to_core_conversion: Callable[[TaskModel], Task] | None = None,
        *,
        enforce_owners: bool = True,
    ) -> None:
        # The SDK can build a custom table's model only once in a process, so the model is set afterwards.
        super().__init__(
            engine,
            create_table,
            TASKS_TABLE,
            owner_resolver,
            core_to_model_conversion,
            model_to_core_conversion,
        )
        self.task_model = models.task_model(table_name)
        setattr(self, SETTINGS, Settings(follows_phase=True, enforce_owners=enforce_owners))


class RollingPushNotificationConfigStore(DatabasePushNotificationConfigStore):
    """The SDK's store, reading both formats and writing the one that the recorded phase calls for."""

    def __init__(
        self,
        engine: AsyncEngine,
        create_table: bool = True,
        table_name: str = PUSH_TABLE,
        encryption_key: str | bytes | None = None,
        owner_resolver: OwnerResolver = resolve_user_scope,
        core_to_model_conversion: Callable[[str, TaskPushNotificationConfig, str, Any], PushNotificationConfigModel]
        | None = None,
        model_to_core_conversion: Callable[[PushNotificationConfigModel], TaskPushNotificationConfig] | None = None,
        *,
        enforce_owners: bool = True,
    ) -> None:
        super().__init__(
            engine,
            create_table,
            PUSH_TABLE,
            encryption_key,
            owner_resolver,
            core_to_model_conversion,
            model_to_core_conversion,
        )
        self.config_model = models.config_model(table_name)
        setattr(self, SETTINGS, Settings(follows_phase=True, enforce_owners=enforce_owners))


class RollingPushNotificationSender(BasePushNotificationSender):
    """The SDK's sender, giving each webhook the payloads of the version that registered it.

    `options` are the SDK's keywords, such as `push_url_validator` and `plugins`.
    """

    def __init__(
        self,
        httpx_client: httpx.AsyncClient,
        config_store: PushNotificationConfigStore,
        task_store: Any,
        **options: Any,
    ) -> None:
        # SDK 1.0.0 reads the configs as one caller, and would miss everyone else's.
        context = signature(BasePushNotificationSender).parameters.get("context")
        if context and context.default is context.empty:
            options.setdefault("context", THE_AGENT)
        super().__init__(httpx_client, config_store, **options)
        setattr(self, TASK_STORE, task_store)
        if isinstance(config_store, DatabasePushNotificationConfigStore):
            setattr(config_store, FEEDS_SENDER, True)
        if store := database_store(task_store):
            setattr(store, SENDER, True)


def install(*, enforce_owners: bool = True) -> None:
    """Make the SDK's own database stores and sender behave as the rolling ones, in this whole process.

    It is for a framework that builds them itself, so call it before the framework starts.
    """
    DEFAULTS.follows_phase, DEFAULTS.enforce_owners = True, enforce_owners
    routes.serve_the_old_card_path()
