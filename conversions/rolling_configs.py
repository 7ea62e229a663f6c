"""The push config store that follows the recorded phase."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.models import PushNotificationConfigModel
from a2a.server.owner_resolver import OwnerResolver, resolve_user_scope
from a2a.server.tasks.database_push_notification_config_store import DatabasePushNotificationConfigStore
from a2a.types.a2a_pb2 import TaskPushNotificationConfig
from a2a.utils.errors import TaskNotFoundError
from sqlalchemy import Executable, String, bindparam, delete, select
from sqlalchemy.ext.asyncio import AsyncEngine

from a2a_db.conversions import codecs, models
from a2a_db.conversions.phase import PhaseFollower
from a2a_db.conversions.statements import Runner
from a2a_db.db.backend import Backend
from a2a_db.db.registry import backend_for
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V03, encryption
from a2a_db.names import PUSH_TABLE
from a2a_db.owners import ownership

log = logging.getLogger("a2a_db.conversions")

_NAME = bindparam("new_owner", type_=String)
_COLUMNS = ("task_id", "config_id", "config_data", "owner", "protocol_version")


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
        self._table: Any = self.config_model.__table__
        self._keys = [encryption_key] if encryption_key else []
        self._cipher = encryption.cipher(encryption_key) if encryption_key else None
        self._runner = Runner(engine, table_name)
        self._phase = PhaseFollower(self._runner, "push_table")
        self._phase.pinned = V03 if core_to_model_conversion else None

    async def set_info(
        self, task_id: str, notification_config: TaskPushNotificationConfig, context: ServerCallContext
    ) -> TaskPushNotificationConfig:
        """Write the whole row in one statement. Another caller's config is never replaced."""
        await self.initialize()
        name = ownership.stored_name(self.owner_resolver(context))
        config = TaskPushNotificationConfig()
        config.CopyFrom(notification_config)
        config.task_id, config.id = task_id, config.id or task_id
        label: str | None
        label = await self._phase.write_format()
        if self.core_to_model_conversion:
            model = self.core_to_model_conversion(task_id, config, name, self._cipher)
            data, label = model.config_data, model.protocol_version
            self._phase.pinned = label or V03
        else:
            data = codecs.write_config(task_id, config, label, self._cipher)
        values = zip(_COLUMNS, (task_id, config.id, data, name, label), strict=True)
        result = await self._runner.write(self._upsert, {f"new_{column}": value for column, value in values})
        if backend_for(self.engine.dialect).upsert_refused(result):
            raise TaskNotFoundError
        return config

    async def get_info(self, task_id: str, context: ServerCallContext) -> list[TaskPushNotificationConfig]:
        values = {"key": task_id, "new_owner": await self._caller(context)}
        return self._configs(await self._runner.read(self._select_reachable, values))

    async def get_info_for_dispatch(self, task_id: str) -> list[TaskPushNotificationConfig]:
        """Every owner's configs: for sending notifications, never for answering a caller."""
        await self.initialize()
        return self._configs(await self._runner.read(self._select_all, {"key": task_id}))

    async def delete_info(self, task_id: str, context: ServerCallContext, config_id: str | None = None) -> None:
        values = {"key": task_id, "config_key": config_id, "new_owner": await self._caller(context)}
        await self._runner.write(self._delete_all if config_id is None else self._delete_one, values)

    async def _caller(self, context: ServerCallContext) -> str:
        await self.initialize()
        await self._phase.touch()
        return ownership.stored_name(self.owner_resolver(context))

    def _configs(self, rows: Sequence[Any]) -> list[TaskPushNotificationConfig]:
        configs = []
        for row in rows:
            try:
                if self.model_to_core_conversion:
                    model = models.build(self.config_model, dict(zip(_COLUMNS, row, strict=True)))
                    configs.append(self.model_to_core_conversion(model))
                else:
                    configs.append(codecs.read_config(row[0], row[1], bytes(row[2]), self._keys))
            except UnreadableRowError as error:
                log.error("%s", error)
            except ValueError:
                log.error("Push config %r of task %r cannot be read. Run `a2a-db check`.", row[1], row[0])
        return configs

    def _reachable(self, backend: Backend) -> Any:
        return ownership.reachable_by(backend, self._table.c.owner, _NAME)

    def _select_all(self, backend: Backend) -> Any:
        return select(*(self._table.c[name] for name in _COLUMNS)).where(self._table.c.task_id == bindparam("key"))

    def _select_reachable(self, backend: Backend) -> Any:
        return self._select_all(backend).where(self._reachable(backend))

    def _delete_all(self, backend: Backend) -> Any:
        return delete(self._table).where(self._table.c.task_id == bindparam("key"), self._reachable(backend))

    def _delete_one(self, backend: Backend) -> Any:
        return self._delete_all(backend).where(self._table.c.config_id == bindparam("config_key"))

    def _upsert(self, backend: Backend) -> Executable:
        values: dict[str, Any] = {c.name: bindparam(f"new_{c.name}", type_=c.type) for c in self._table.c}
        return backend.upsert(self._table, {**values, "owner": _NAME}, self._reachable(backend))
