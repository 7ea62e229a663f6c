"""The SDK's versioned stores, from release 1.2. A version row is joined to its task by id and owner."""

from typing import Any

from a2a.server.cluster.database_task_store import VersionedDatabaseTaskStore
from a2a.server.cluster.task_store import ConcurrentTaskModificationError, LegacyTaskStoreAdapter
from a2a.types.a2a_pb2 import Task, TaskState
from sqlalchemy import select, update

from a2a_db.conversions.hooks.wrapping import Wrapping
from a2a_db.conversions.rules.state import state_of
from a2a_db.names import PLACEHOLDER_OWNER

sdk = Wrapping(VersionedDatabaseTaskStore)


@sdk
async def _insert_version(self: Any, session: Any, task_id: str, owner: str, version: int) -> None:
    """The version row gets the stored owner, who is not the caller if the task is unowned."""
    table = state_of(self._db).table
    stored = (await session.execute(select(table.c.owner).where(table.c.id == task_id))).first()
    if stored:
        owner = PLACEHOLDER_OWNER if stored.owner is None else stored.owner
    await sdk._insert_version(self, session, task_id, owner, version)
    if stored and stored.owner is None:
        # NULL joins with nothing, so the task gets the other spelling of "unowned".
        await session.execute(update(table).where(table.c.id == task_id, table.c.owner.is_(None)).values(owner=owner))


_adapter = Wrapping(LegacyTaskStoreAdapter)


@_adapter
async def save(self: Any, task: Task, **options: Any) -> Any:
    """Tell the handler, as a versioned store would, when a cancel has found its task finished."""
    state = task.status.state
    version = await _adapter.save(self, task, **options)
    if state == TaskState.TASK_STATE_CANCELED != task.status.state:
        raise ConcurrentTaskModificationError(task.id)
    return version
