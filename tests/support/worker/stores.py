"""What the stores of both SDK generations share."""

import warnings
from datetime import datetime, timezone

from a2a.server.models import Base
from a2a.server.tasks import DatabasePushNotificationConfigStore, DatabaseTaskStore
from sqlalchemy.ext.asyncio import create_async_engine

BUILT_IN_TABLES = set(Base.metadata.tables)
warnings.filterwarnings("ignore", "This declarative base already contains a class")


class BaseStores:
    def __init__(self, url, tasks_table, push_table, encryption_key, compat):
        # The SDK refuses a second model for a custom table name, and this process serves many tests.
        for name in set(Base.metadata.tables) - BUILT_IN_TABLES:
            Base.metadata.remove(Base.metadata.tables[name])
        task_options, config_options = self.compat_options() if compat else ({}, {})
        self.engine = create_async_engine(url, hide_parameters=True)
        self.tasks = DatabaseTaskStore(self.engine, table_name=tasks_table, **task_options)
        self.configs = DatabasePushNotificationConfigStore(
            self.engine, table_name=push_table, encryption_key=encryption_key, **config_options
        )

    async def initialize(self, tasks, configs):
        if tasks:
            await self.tasks.initialize()
        if configs:
            await self.configs.initialize()

    async def save(self, user, task):
        await self.tasks.save(self.parse_task(task), *self.context(user))

    async def save_turn(self, user, task, message_id):
        now = datetime.now(timezone.utc)
        history = [*task["history"], self.message(message_id, f"Any news at {now:%X}?")]
        parsed = self.parse_task(task | {"status": self.status(now), "history": history})
        await self.tasks.save(parsed, *self.context(user))
        return self.dump(parsed)

    async def save_many(self, user, tasks):
        for task in tasks:
            await self.save(user, task)

    async def get(self, user, task_id):
        task = await self.tasks.get(task_id, *self.context(user))
        return None if task is None else self.dump(task)

    async def get_many(self, user, task_ids):
        return [await self.get(user, task_id) for task_id in task_ids]

    async def delete(self, user, task_id):
        await self.tasks.delete(task_id, *self.context(user))

    async def set_config(self, user, task_id, config):
        await self.configs.set_info(task_id, self.parse_config(config), *self.context(user))

    async def get_configs(self, user, task_id):
        return [self.dump(config) for config in await self.configs.get_info(task_id, *self.context(user))]

    async def close(self):
        await self.engine.dispose()
