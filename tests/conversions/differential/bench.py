"""Runs every customisation through one way in, in a process of its own, and prints each one's answers as JSON.

Arguments: the way, and the URL of an expanded database. As `sdk` it imports nothing of ours.
"""

import asyncio
import inspect
import json
import sys
from contextlib import ExitStack
from functools import partial

from a2a.server.context import ServerCallContext
from a2a.server.tasks import DatabasePushNotificationConfigStore, DatabaseTaskStore
from a2a.types.a2a_pb2 import ListTasksRequest, Task, TaskPushNotificationConfig
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.message import Message
from sqlalchemy import event, make_url, text
from sqlalchemy.ext.asyncio import create_async_engine

from tests.conversions.differential import on_the_engine, on_the_server, on_the_store
from tests.support.worker.caller import LoggedIn

# Asked before our import, which adds the method to SDK 1.0.0.
SDK_DISPATCHES = hasattr(DatabasePushNotificationConfigStore, "get_info_for_dispatch")


def way_in(way):
    """The two store classes, and the keywords of each."""
    if way == "sdk":
        return (DatabaseTaskStore, {}), (DatabasePushNotificationConfigStore, {})
    from a2a_db import conversions as ours

    if way == "rolling":
        return (ours.RollingTaskStore, {}), (ours.RollingPushNotificationConfigStore, {})
    if way == "install":
        ours.install()
        return way_in("sdk")
    names = ("core_to_model_conversion", "model_to_core_conversion")
    for_tasks = (ours.core_to_compat_task_model, ours.task_model_to_core)
    for_configs = (ours.core_to_compat_push_notification_config_model, ours.push_notification_config_model_to_core)
    return (
        (DatabaseTaskStore, dict(zip(names, for_tasks, strict=True))),
        (DatabasePushNotificationConfigStore, dict(zip(names, for_configs, strict=True))),
    )


class Bench:
    """What a customisation is given. Whatever it passes to `note` is its answer."""

    alice, bob = (ServerCallContext(user=LoggedIn(name), state={"tenant": name}) for name in ("alice", "bob"))

    def __init__(self, way, url, undo):
        (self.TaskStore, self.task_options), (self.ConfigStore, self.config_options) = way_in(way)
        self.url, self.undo, self.answers, self.engines = url, undo, [], []
        self.dialect = make_url(url).get_backend_name()
        self.admin = self.engine()

    def engine(self, **options):
        self.engines.append(create_async_engine(self.url, **options))
        return self.engines[-1]

    def tasks(self, engine=None, kind=None, **options):
        return (kind or self.TaskStore)(engine or self.engine(), **(self.task_options | options))

    def configs(self, engine=None, kind=None, **options):
        return (kind or self.ConfigStore)(engine or self.engine(), **(self.config_options | options))

    async def used(self, store):
        """A store that has been at work, so that a customisation comes after whatever it has worked out."""
        if isinstance(store, DatabaseTaskStore):
            await store.save(self.task("warm"), self.alice)
            await store.get("warm", self.alice)
            await store.delete("warm", self.alice)
        else:
            await store.get_info("warm", self.alice)
        return store

    def listen(self, target, name, listener, **options):
        event.listen(target, name, listener, **options)
        self.undo.callback(event.remove, target, name, listener)

    def task(self, task_id="task", text="my secret", state="WORKING", second=0):
        content = {
            "id": task_id,
            "contextId": "context",
            "status": {"state": f"TASK_STATE_{state}", "timestamp": f"2025-07-02T16:43:0{second}Z"},
            "history": [{"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]}],
            "metadata": {"kept": "as it is"},
        }
        return ParseDict(content, Task())

    def note(self, *answers):
        self.answers += [plain(answer) for answer in answers]

    async def attempt(self, call):
        try:
            self.note(await call)
        except Exception as error:
            self.note(type(error).__name__)

    async def sql(self, *statements):
        async with self.admin.begin() as connection:
            results = [await connection.execute(text(statement)) for statement in statements]
            return [list(row) for row in results[-1]] if results[-1].returns_rows else None

    async def stored(self, words, table="tasks", column="history"):
        """For each row, whether a column has those words."""
        self.note([words in str(value) for (value,) in await self.sql(f"SELECT {column} FROM {table} ORDER BY id")])

    async def converse(self, store, context=None):
        """Everything that a request handler does with a task store. One task is left."""
        context = context or self.alice
        for call in (
            partial(store.save, self.task()),
            partial(store.get, "task"),
            partial(store.save, self.task(text="my secret again", state="INPUT_REQUIRED", second=1)),
            partial(store.save, self.task("other", second=2)),
            partial(store.get, "task"),
            partial(store.list, ListTasksRequest(page_size=1)),
            partial(store.list, ListTasksRequest(status="TASK_STATE_INPUT_REQUIRED", context_id="context")),
            partial(store.delete, "other"),
            partial(store.get, "other"),
        ):
            await self.attempt(call(context))

    async def configure(self, store, context=None):
        """Everything that a request handler does with a push config store. One config is left."""
        context = context or self.alice
        for config_id, token in (("hook", "first"), ("hook", "my secret"), ("other", "third")):
            config = TaskPushNotificationConfig(task_id="task", id=config_id, url="https://hooks.invalid", token=token)
            await self.attempt(store.set_info("task", config, context))
        await self.attempt(store.delete_info("task", context, "other"))
        await self.attempt(store.get_info("task", context))
        if SDK_DISPATCHES:
            await self.attempt(store.get_info_for_dispatch("task"))


def plain(answer):
    if isinstance(answer, Message):
        return MessageToDict(answer)
    return list(map(plain, answer)) if isinstance(answer, list | tuple) else answer


async def main(way, url):
    answers = {}
    for module in (on_the_store, on_the_engine, on_the_server):
        for name, case in vars(module).items():
            if inspect.iscoroutinefunction(case) and case.__module__ == module.__name__:
                with ExitStack() as undo:
                    bench = Bench(way, url, undo)
                    await case(bench)
                await bench.sql("DELETE FROM tasks", "DELETE FROM push_notification_configs")
                for engine in bench.engines:
                    await engine.dispose()
                answers[name] = bench.answers
    assert way != "sdk" or "a2a_db" not in sys.modules
    print(json.dumps(answers))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
