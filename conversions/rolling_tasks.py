"""The task store that follows the recorded phase."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.models import TaskModel
from a2a.server.owner_resolver import OwnerResolver, resolve_user_scope
from a2a.server.tasks.database_task_store import DatabaseTaskStore
from a2a.types.a2a_pb2 import ListTasksRequest, ListTasksResponse, Task
from a2a.utils.errors import TaskNotFoundError
from sqlalchemy import Executable, String, Text, bindparam, delete, select
from sqlalchemy.ext.asyncio import AsyncEngine

from a2a_db.conversions import codecs, listing, models
from a2a_db.conversions.phase import PhaseFollower
from a2a_db.conversions.statements import Runner
from a2a_db.db.backend import Backend
from a2a_db.db.registry import backend_for
from a2a_db.formats import V03, codec
from a2a_db.names import CONTENT, TASKS_TABLE, Kind
from a2a_db.owners import ownership

log = logging.getLogger("a2a_db.conversions")

_CONTENT = CONTENT[Kind.TASKS]
_NAME = bindparam("new_owner", type_=String)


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
        self._table: Any = self.task_model.__table__
        self._runner = Runner(engine, table_name)
        self._phase = PhaseFollower(self._runner, "tasks_table")
        self._phase.pinned = V03 if core_to_model_conversion else None

    async def save(self, task: Task, context: ServerCallContext) -> None:
        """Write the whole row in one statement. Another caller's task is not found, here as in `get`."""
        await self.initialize()
        name = ownership.stored_name(self.owner_resolver(context))
        label: str | None
        content: Any
        label = await self._phase.write_format()
        if self.core_to_model_conversion:
            model = self.core_to_model_conversion(task, name)
            content = (model.status, model.artifacts, model.history, model.task_metadata)
            last_updated, label = model.last_updated, model.protocol_version
            self._phase.pinned = label or V03
        else:
            content, last_updated = codecs.write_task(task, label)
        backend = backend_for(self.engine.dialect)
        values = {
            f"new_{column}": backend.json_parameter(codec.dumps(value))
            for column, value in zip(_CONTENT, content, strict=True)
        }
        result = await self._runner.write(
            self._upsert,
            {
                "new_id": task.id,
                "new_context_id": task.context_id,
                "new_kind": "task",
                "new_owner": name,
                "new_last_updated": last_updated,
                "new_protocol_version": label,
                **values,
            },
        )
        if backend.upsert_refused(result):
            raise TaskNotFoundError

    async def get(self, task_id: str, context: ServerCallContext) -> Task | None:
        name = await self._caller(context)
        rows = await self._runner.read(self._select, {"key": task_id, "new_owner": name})
        try:
            return self._task(rows[0]) if rows else None
        except ValueError:
            log.error("Task %r in %s cannot be read. Run `a2a-db check`.", task_id, self._table.name)
            raise

    async def list(self, params: ListTasksRequest, context: ServerCallContext) -> ListTasksResponse:
        name = await self._caller(context)
        rows, response = await self._runner.call(listing.page, self._table, self._columns, name, params)
        for row in rows:
            try:
                response.tasks.add().CopyFrom(self._task(row))
            except Exception:
                del response.tasks[-1]
                log.error(
                    "Task %r in %s cannot be read, and is left out of a list. Run `a2a-db check`.",
                    row[0],
                    self._table.name,
                )
        return response

    async def delete(self, task_id: str, context: ServerCallContext) -> None:
        await self._runner.write(self._delete, {"key": task_id, "new_owner": await self._caller(context)})

    async def _caller(self, context: ServerCallContext) -> str:
        await self.initialize()
        await self._phase.touch()
        return ownership.stored_name(self.owner_resolver(context))

    def _task(self, row: Sequence[Any]) -> Task:
        if self.model_to_core_conversion is None:
            return codecs.read_task(row[0], row[1], row[2:6], parse=True)
        content = zip(
            ("status", "artifacts", "history", "task_metadata"),
            map(codec.loads_like_v03, row[2:6]),
            strict=True,
        )
        last_updated = listing.as_datetime(row[6])
        values = {
            "id": row[0],
            "context_id": row[1],
            "last_updated": last_updated,
            "owner": row[7],
            "protocol_version": row[8],
        }
        return self.model_to_core_conversion(models.build(self.task_model, {**values, **dict(content), "kind": "task"}))

    def _columns(self, backend: Backend) -> Sequence[Any]:
        c = self._table.c
        content = (backend.json_text(c[column]).label(f"{column}_text") for column in _CONTENT)
        return [c.id, c.context_id, *content, c.last_updated, c.owner, c.protocol_version]

    def _reachable(self, backend: Backend) -> Any:
        return ownership.reachable_by(backend, self._table.c.owner, _NAME)

    def _select(self, backend: Backend) -> Executable:
        return select(*self._columns(backend)).where(self._table.c.id == bindparam("key"), self._reachable(backend))

    def _delete(self, backend: Backend) -> Executable:
        return delete(self._table).where(self._table.c.id == bindparam("key"), self._reachable(backend))

    def _upsert(self, backend: Backend) -> Executable:
        values: dict[str, Any] = {c.name: bindparam(f"new_{c.name}", type_=c.type) for c in self._table.c}
        values.update(
            {name: backend.json_value(bindparam(f"new_{name}", type_=Text)) for name in _CONTENT}, owner=_NAME
        )
        return backend.upsert(self._table, values, self._reachable(backend))
