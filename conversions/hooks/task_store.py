"""The SDK's DatabaseTaskStore."""

import logging
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.tasks.database_task_store import DatabaseTaskStore
from a2a.types.a2a_pb2 import ListTasksRequest, ListTasksResponse, Task, TaskState
from sqlalchemy.exc import IntegrityError

from a2a_db.conversions.fast import listing, tasks
from a2a_db.conversions.fast.statements import Runner
from a2a_db.conversions.functions import core_to_compat_task_model, task_model_to_core
from a2a_db.conversions.hooks import stores
from a2a_db.conversions.hooks.stores import Call
from a2a_db.conversions.mapping import columns, models
from a2a_db.conversions.rules import callers, ordering, owner_conditions, stock
from a2a_db.conversions.rules.callers import THE_AGENT, Origin
from a2a_db.conversions.rules.saves import SENT_KEY
from a2a_db.conversions.rules.state import INEXACT, StoreState, settings_of, state_of
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V03
from a2a_db.names import Kind

log = logging.getLogger("a2a_db.conversions")

sdk = stores.wrap(DatabaseTaskStore, Kind.TASKS)


def _reads_ours(store: Any) -> bool:
    """Whether our mapping reads for the store. One that was given nothing of ours keeps the SDK's."""
    if reader := store.model_to_core_conversion:
        return reader is task_model_to_core
    return (
        settings_of(store).follows_phase or stores.unbound(store.core_to_model_conversion) is core_to_compat_task_model
    )


def _label(store: Any, state: StoreState) -> str | None:
    """The format in which our mapping writes for the store, if it does."""
    label = stores.label_for(store, state, core_to_compat_task_model)
    return label if label == V03 or settings_of(store).follows_phase or _reads_ours(store) else None


def _is_fast(store: Any, state: StoreState) -> bool:
    return _reads_ours(store) and stock.is_stock(store, state)


@sdk
def _to_orm(self: Any, task: Task, owner: str) -> Any:
    state, origin = state_of(self), Origin(self, None, task)
    owner = callers.claim(owner, origin)
    if label := _label(self, state):
        row = self.task_model(**columns.task_attributes(task, owner, label))
    else:
        row = sdk._to_orm(self, task, owner)
    return stores.claimed_row(row, origin, state)


@sdk
def _from_orm(self: Any, task_model: Any) -> Task:
    if not _reads_ours(self):
        task: Task = sdk._from_orm(self, task_model)
        return task
    inexact: list[float] = []
    try:
        task = models.read_task(task_model, inexact)
    except UnreadableRowError as error:
        if (left_out := owner_conditions.listing.get()) is None:
            raise
        _log_left_out(error)
        left_out.append(task_model.id)
        return Task(id=task_model.id)
    state_of(self).remember(task.id, INEXACT if inexact else task_model.protocol_version or V03)
    return task


@sdk
async def get(self: Any, task_id: str, context: ServerCallContext) -> Task | None:
    with Call(self) as state:
        if not _is_fast(self, state):
            task: Task | None = await sdk.get(self, task_id, context)
            return task
        await self._ensure_initialized()
        name = str(self.owner_resolver(context))
        checked = settings_of(self).enforce_owners and context is not THE_AGENT
        row = await state.part(Runner).call(self.engine, tasks.get, state, task_id, name if checked else None)
        return tasks.read(state, row) if row else None


@sdk
async def save(self: Any, task: Task, context: ServerCallContext) -> None:
    with Call(self) as state:
        if not (_is_fast(self, state) and await _saved_fast(self, state, task, context)):
            await stores.merge(Origin(self, context, task), lambda: sdk.save(self, task, context))


async def _saved_fast(store: Any, state: StoreState, task: Task, context: ServerCallContext) -> bool:
    if task.status.state == TaskState.TASK_STATE_CANCELED or SENT_KEY in getattr(context, "state", ()):
        return False
    await store._ensure_initialized()
    settings, label = settings_of(store), _label(store, state)
    by_phase = settings.follows_phase and not store.core_to_model_conversion
    if label is None or (by_phase and not state.phase.is_current):
        return False
    save = tasks.Save(task, str(store.owner_resolver(context)), settings.enforce_owners, None if by_phase else label)
    try:
        return await state.part(Runner).call(store.engine, tasks.save, state, save)
    except IntegrityError:
        state.rows.pop(task.id, None)
        return False


@sdk
async def list_(self: Any, params: ListTasksRequest, context: ServerCallContext) -> ListTasksResponse:
    with Call(self) as state:
        fast = _is_fast(self, state)
        if fast or not self._initialized or state.phase.is_due:
            await self._ensure_initialized()
        # 0.3 may be serving turns for as long as we write its format.
        may_be_stale = _label(self, state) == V03
        name = str(self.owner_resolver(context)) if fast or may_be_stale else ""
        if may_be_stale:
            await ordering.refresh(state, name)
        if not fast:
            return await _listed_by_the_sdk(self, params, context)
        rows, response = await state.part(Runner).call(self.engine, listing.page, state.table, name, params)
        for row in rows:
            try:
                response.tasks.append(tasks.read(state, row))
            except UnreadableRowError as error:
                _log_left_out(error)
        return response


async def _listed_by_the_sdk(store: Any, params: ListTasksRequest, context: ServerCallContext) -> ListTasksResponse:
    left_out: list[str] = []
    token = owner_conditions.listing.set(left_out)
    try:
        response: ListTasksResponse = await sdk.list(store, params, context)
    finally:
        owner_conditions.listing.reset(token)
    for number in reversed(range(len(response.tasks) if left_out else 0)):
        if response.tasks[number].id in left_out:
            del response.tasks[number]
    return response


@sdk
async def delete(self: Any, task_id: str, context: ServerCallContext) -> None:
    with Call(self):
        await sdk.delete(self, task_id, context)


def _log_left_out(error: UnreadableRowError) -> None:
    log.error("%s It is left out of a list.", error)
