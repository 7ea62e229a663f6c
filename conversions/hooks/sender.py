"""The SDK's BasePushNotificationSender: a webhook that a 0.3 client registered gets the whole task, as from 0.3.

The SDK still makes each delivery, with its URL validator and plugins. Only the event and the body are ours.
"""

import copy
import logging
from dataclasses import dataclass
from functools import partial
from typing import Any

from a2a.compat.v0_3.conversions import to_compat_task
from a2a.server.context import ServerCallContext
from a2a.server.tasks import BasePushNotificationSender, InMemoryPushNotificationConfigStore
from a2a.server.tasks.database_task_store import DatabaseTaskStore
from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig, TaskState

from a2a_db.conversions.hooks import as_v03
from a2a_db.conversions.hooks.config_store import versions_read
from a2a_db.conversions.hooks.handler import Applied, last_applied
from a2a_db.conversions.hooks.wrapping import Wrapping
from a2a_db.conversions.rules import callers, pairing
from a2a_db.conversions.rules.callers import THE_AGENT
from a2a_db.conversions.rules.state import DEFAULTS, SENDER, database_store
from a2a_db.formats import V03

log = logging.getLogger("a2a_db.conversions")

# Names of the attributes that we put on a rolling sender, and on an in-memory config store.
TASK_STORE = "_a2a_db_task_store"
_VERSIONS = "_a2a_db_versions"

# While a 0.3 client waits for its answer, 0.3 tells a webhook only how the turn ended. Under this key, that request's
# context has the last delivery that was held back from each config.
HELD_KEY = "a2a_db.held"
_UNDER_WAY = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)

sdk, _in_memory = Wrapping(BasePushNotificationSender), Wrapping(InMemoryPushNotificationConfigStore)


@_in_memory
async def set_info(self: Any, task_id: str, notification_config: Any, context: ServerCallContext) -> Any:
    versions = vars(self).setdefault(_VERSIONS, {}).setdefault(task_id, {})
    versions[notification_config.id or task_id] = callers.protocol_version(context)
    return await _in_memory.set_info(self, task_id, notification_config, context)


@sdk
def __init__(self: Any, *arguments: Any, **options: Any) -> None:
    vars(sdk)["__init__"](self, *arguments, **options)
    # After `install` this sender may serve any task store, so they all report it.
    if DEFAULTS.follows_phase:
        setattr(DatabaseTaskStore, SENDER, True)


@sdk
async def send_notification(self: Any, task_id: str, event: Any) -> None:
    if not (DEFAULTS.follows_phase or hasattr(self, TASK_STORE)):
        await sdk.send_notification(self, task_id, event)
        return
    token = versions_read.set(dict(getattr(self._config_store, _VERSIONS, {}).get(task_id, ())))
    try:
        await sdk.send_notification(self, task_id, event)
    finally:
        versions_read.reset(token)


@sdk
async def _dispatch_notification(self: Any, event: Any, push_info: TaskPushNotificationConfig, task_id: str) -> Any:
    if (versions_read.get() or {}).get(push_info.id) != V03:
        return await sdk._dispatch_notification(self, event, push_info, task_id)
    try:
        applied = await _whole_task(self, task_id, event)
    except Exception as error:
        log.error("Task %r cannot be read for its webhook (%s).", task_id, type(error).__name__)
        return False
    if applied is None:
        log.error("Task %r is not in the sender's task store, so its webhook was not called.", task_id)
        return False

    # Copies, since plugins may change the event.
    sender, task, config = copy.copy(self), copy.deepcopy(applied.task), copy.deepcopy(push_info)
    sender._client = _OldPayloads(self._client, task, applied.store)
    # 0.3 sent no Authorization header, unless the application added one.
    if getattr(type(self), "_build_headers", None) is _SDK_HEADERS:
        config.ClearField("authentication")
    deliver = partial(sdk._dispatch_notification, sender, task, config, task_id)
    held = applied.context.state.get(HELD_KEY) if applied.context else None
    if held is not None and task.status.state in _UNDER_WAY:
        held[config.id] = deliver
        return True
    return await deliver()


_SDK_HEADERS = getattr(BasePushNotificationSender, "_build_headers", None)


async def _whole_task(sender: Any, task_id: str, event: Any) -> Applied | None:
    """The task as the event left it. It is read only if the request handler is not the caller."""
    applied, own_store = last_applied.get(), getattr(sender, TASK_STORE, None)
    if applied and applied.event is event:
        return applied
    if isinstance(event, Task):
        return Applied(event, event, database_store(own_store) or (applied and applied.store), THE_AGENT)
    for store in [own_store] if own_store else pairing.task_stores_beside(sender._config_store):
        if found := await store.get(task_id, THE_AGENT):
            # A versioned store gives the task with its version.
            return Applied(event, getattr(found, "task", found), database_store(store), THE_AGENT)
    return None


@dataclass
class _OldPayloads:
    """Stands in for the HTTP client during one delivery."""

    client: Any
    task: Task
    store: Any

    async def post(self, url: str, *, json: Any, **options: Any) -> Any:
        task = to_compat_task(self.task)
        await as_v03.mend(task, self.store)
        return await self.client.post(url, json=task.model_dump(mode="json", exclude_none=True), **options)
