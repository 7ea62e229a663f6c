"""The SDK's DatabasePushNotificationConfigStore."""

import logging
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.tasks.database_push_notification_config_store import DatabasePushNotificationConfigStore
from a2a.types.a2a_pb2 import TaskPushNotificationConfig

from a2a_db.conversions.fast import configs
from a2a_db.conversions.fast.statements import Runner
from a2a_db.conversions.functions import (
    ciphers,
    core_to_compat_push_notification_config_model,
    push_notification_config_model_to_core,
)
from a2a_db.conversions.hooks import stores
from a2a_db.conversions.hooks.stores import Call
from a2a_db.conversions.mapping import columns
from a2a_db.conversions.mapping.columns import Webhook
from a2a_db.conversions.rules import callers, stock
from a2a_db.conversions.rules.callers import THE_AGENT, Origin
from a2a_db.conversions.rules.pairing import Pairing
from a2a_db.conversions.rules.state import FEEDS_SENDER, StoreState, settings_of, state_of
from a2a_db.errors import UnreadableRowError
from a2a_db.names import Kind

log = logging.getLogger("a2a_db.conversions")

sdk = stores.wrap(DatabasePushNotificationConfigStore, Kind.PUSH)

# While the sender reads a task's configs: by config id, the version that each one's webhook expects.
versions_read = ContextVar[dict[str, str] | None]("a2a_db.versions_read", default=None)


def _reads_ours(store: Any) -> bool:
    if reader := store.model_to_core_conversion:
        return stores.unbound(reader) is push_notification_config_model_to_core
    writer = stores.unbound(store.core_to_model_conversion)
    return settings_of(store).follows_phase or writer is core_to_compat_push_notification_config_model


def _read(store: Any, task_id: str, config_id: str, data: bytes, label: str | None) -> TaskPushNotificationConfig:
    """Read with the store's cipher, and with the keys that are bound to our reader."""
    bound = getattr(store.model_to_core_conversion, "keywords", {}).get("encryption_key") if _reads_ours(store) else ()
    webhook = columns.read_config(task_id, config_id, data, label, [*filter(None, [store._fernet]), *ciphers(bound)])
    if (versions := versions_read.get()) is not None:
        versions[webhook.config.id] = webhook.version
    return webhook.config


@sdk
def _to_orm(self: Any, task_id: str, config: TaskPushNotificationConfig, owner: str) -> Any:
    state, origin = state_of(self), Origin(self, None)
    owner = callers.claim(owner, origin)
    # The SDK's own writer would not record which version registered the webhook.
    ours = _reads_ours(self) or self.core_to_model_conversion or hasattr(self, FEEDS_SENDER)
    if ours and (label := stores.label_for(self, state, core_to_compat_push_notification_config_model)):
        webhook = Webhook(config, callers.registered_version(owner))
        row = self.config_model(**columns.config_attributes(task_id, webhook, owner, label, self._fernet))
    else:
        row = sdk._to_orm(self, task_id, config, owner)
    return stores.claimed_row(row, origin, state)


@sdk
def _from_orm(self: Any, model_instance: Any) -> TaskPushNotificationConfig:
    row = model_instance
    if _reads_ours(self):
        return _read(self, row.task_id, row.config_id, row.config_data, row.protocol_version)
    if versions_read.get() is not None:
        with suppress(UnreadableRowError):
            _read(self, row.task_id, row.config_id, row.config_data, row.protocol_version)
    config: TaskPushNotificationConfig = sdk._from_orm(self, row)
    return config


@sdk
async def set_info(
    self: Any, task_id: str, notification_config: TaskPushNotificationConfig, context: ServerCallContext
) -> Any:
    with Call(self):
        return await stores.merge(
            Origin(self, context), lambda: sdk.set_info(self, task_id, notification_config, context)
        )


@sdk
async def get_info(self: Any, task_id: str, context: ServerCallContext) -> Any:
    with Call(self) as state:
        if _reads_ours(self) and stock.is_stock(self, state):
            return await _read_fast(self, state, task_id, context)
        return await sdk.get_info(self, task_id, context)


@sdk
async def get_info_for_dispatch(self: Any, task_id: str) -> Any:
    with Call(self) as state:
        if _reads_ours(self) and stock.is_stock(self, state):
            return await _read_fast(self, state, task_id, THE_AGENT)
        if not hasattr(sdk, "get_info_for_dispatch"):
            return await sdk.get_info(self, task_id, THE_AGENT)
        # This statement compares no owner, so the task's id carries the claim.
        return await sdk.get_info_for_dispatch(self, callers.marked(task_id, Origin(self, THE_AGENT)))


@sdk
async def delete_info(self: Any, task_id: str, context: ServerCallContext, config_id: str | None = None) -> None:
    with Call(self):
        await sdk.delete_info(self, task_id, context, config_id)


async def _read_fast(
    store: Any, state: StoreState, task_id: str, context: ServerCallContext
) -> list[TaskPushNotificationConfig]:
    name = None if context is THE_AGENT else str(store.owner_resolver(context))
    await store._ensure_initialized()
    tasks = None
    if settings_of(store).enforce_owners:
        pairing = state.part(Pairing)
        tasks = pairing.tasks if pairing.is_current else await state.run(pairing.update, store)
    found = []
    for config_id, data, label in await state.part(Runner).call(
        store.engine, configs.rows, state, task_id, name, tasks
    ):
        try:
            found.append(_read(store, task_id, config_id, bytes(data), label))
        except UnreadableRowError as error:
            log.error("%s", error)
    return found
