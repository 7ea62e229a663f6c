"""The SDK's request handler, which keeps a copy of each open task although other instances serve it too."""

from contextvars import ContextVar
from typing import Any, NamedTuple

from a2a.server.agent_execution.active_task_registry import ActiveTaskRegistry
from a2a.server.context import ServerCallContext
from a2a.server.tasks.task_manager import TaskManager
from a2a.types.a2a_pb2 import Task, TaskState
from a2a.utils.errors import UnsupportedOperationError

from a2a_db.conversions.hooks.wrapping import Wrapping
from a2a_db.conversions.rules.state import database_store
from a2a_db.formats.tasks import FINISHED


class Applied(NamedTuple):
    event: Any
    # The task as the event left it.
    task: Task
    store: Any
    context: ServerCallContext


# The handler saves an event and then sends it to the webhooks, in one coroutine.
last_applied = ContextVar[Applied | None]("a2a_db.last_applied", default=None)

_registry, _manager = Wrapping(ActiveTaskRegistry), Wrapping(TaskManager)


@_registry
async def get_or_create(self: Any, task_id: str, call_context: Any, *arguments: Any, **options: Any) -> Any:
    """A copy that has been idle is read again, so that a cancel, a turn or a subscriber starts from the stored task."""
    known = self._active_tasks.get(task_id)
    active = await _registry.get_or_create(self, task_id, call_context, *arguments, **options)
    manager = active._task_manager
    if active is known and manager._current_task and not active._request_lock.locked():
        manager._current_task, manager._call_context = None, call_context
        task = await manager.get_task()
        if task and TaskState.Name(task.status.state) in FINISHED:
            # What the SDK answers where it holds no copy.
            raise UnsupportedOperationError(f"Task {task_id} is in terminal state: {TaskState.Name(task.status.state)}")
    return active


@_manager
async def save_task_event(self: Any, event: Any) -> Any:
    task = await _manager.save_task_event(self, event)
    last_applied.set(task and Applied(event, task, database_store(self.task_store), self._call_context))
    return task
