"""Times one side's calls on request. As `sdk` it imports nothing of ours.

Each line in is [case, shape, seconds to spend]; each line out is the seconds per call.
"""

import asyncio
import itertools
import json
import sys
import time
from functools import cache, partial

from a2a.compat.v0_3 import model_conversions as compat
from a2a.compat.v0_3 import types as v03
from a2a.compat.v0_3.conversions import to_core_push_notification_config, to_core_task
from a2a.server.context import ServerCallContext
from a2a.server.tasks import DatabasePushNotificationConfigStore, DatabaseTaskStore
from a2a.types.a2a_pb2 import ListTasksRequest
from cryptography.fernet import Fernet
from sqlalchemy import event
from sqlalchemy.ext.asyncio import create_async_engine

from tests.benchmarks.agent_shapes import SHAPES
from tests.support import samples
from tests.support.worker.caller import LoggedIn

KEY = Fernet.generate_key()
PAGE = 20


@cache
def tasks_of(shape, count=3):
    return [to_core_task(v03.Task.model_validate(SHAPES[shape](seed))) for seed in range(count)]


def config(seed):
    return to_core_push_notification_config(v03.PushNotificationConfig.model_validate(samples.push_config(seed)))


@cache
def sdk_stores(key=None):
    """For the SDK's readers, which are methods of its stores."""
    engine = create_async_engine("sqlite+aiosqlite://")
    return DatabaseTaskStore(engine), DatabasePushNotificationConfigStore(engine, encryption_key=key)


@cache
def conversion(side, case, shape):
    """The function to time, and the arguments to call it with in turn."""
    library = compat if side == "sdk" else ours()
    key = KEY if shape == "encrypted" else None
    tasks, configs = sdk_stores(key)
    if "config" in case:
        written = [("task", config(seed), "", key and Fernet(key)) for seed in range(3)]
        if case.startswith("core_to"):
            return library.core_to_compat_push_notification_config_model, written
        models = [(compat.core_to_compat_push_notification_config_model(*arguments),) for arguments in written]
        if side == "sdk":
            return configs._from_orm, models
        return partial(library.push_notification_config_model_to_core, encryption_key=key), models
    if case.startswith("core_to"):
        return library.core_to_compat_task_model, [(task, "") for task in tasks_of(shape)]
    write = tasks._to_orm if "1.0" in case else compat.core_to_compat_task_model
    return tasks._from_orm if side == "sdk" else library.task_model_to_core, [(write(t, ""),) for t in tasks_of(shape)]


def ours():
    from a2a_db import conversions

    return conversions


class Stores:
    """One side's stores in one write mode. Each method prepares a call, which is then timed."""

    def __init__(self, side, label, engine):
        self.name, self.numbers, self.filled = f"{side} {label}", itertools.count(), set()
        side, task_options, config_options = side.removesuffix(", traced"), {}, {}
        if side == "install":
            ours().install()
        if side == "functions":
            task_options["model_to_core_conversion"] = ours().task_model_to_core
            config_options["model_to_core_conversion"] = ours().push_notification_config_model_to_core
        if side in ("sdk", "functions") and label == "0.3":
            library = compat if side == "sdk" else ours()
            task_options["core_to_model_conversion"] = library.core_to_compat_task_model
            config_options["core_to_model_conversion"] = library.core_to_compat_push_notification_config_model
        task_store, config_store = DatabaseTaskStore, DatabasePushNotificationConfigStore
        if side == "rolling":
            task_store, config_store = ours().RollingTaskStore, ours().RollingPushNotificationConfigStore
        self.tasks = task_store(engine, **task_options)
        self.configs = config_store(engine, **config_options)
        self.config = config(0)

    async def prepare(self, method, shape):
        self.owner, number = f"{self.name} {shape.split()[0]}", next(self.numbers)
        # New tasks have an owner of their own, so that every side's lists stay as long.
        context = ServerCallContext(user=LoggedIn(self.owner + " new" * (method == "save a new task")))
        task, task_id = self.task(shape, number % PAGE)
        if shape not in self.filled:
            self.filled.add(shape)
            for seed in range(PAGE):
                await self.tasks.save(self.task(shape, seed)[0], context)
                await self.configs.set_info(self.task(shape, seed)[1], self.config, context)
        if method == "save":
            # As in a turn of a conversation, the status and the history change, and the artifacts do not.
            task.status.timestamp.GetCurrentTime()
            task.history[-1].message_id = f"turn {number}"
            return partial(self.tasks.save, task, context)
        if method == "save a new task":
            task.id = f"{self.name} {number}"
            # The request handler looks first.
            assert await self.tasks.get(task.id, context) is None
            return partial(self.tasks.save, task, context)
        if method == "delete":
            task.id = f"{self.name} {number}"
            await self.tasks.save(task, context)
            return partial(self.tasks.delete, task.id, context)
        self.config.token = f"token {number}"
        return {
            "get": partial(self.tasks.get, task_id, context),
            "list": partial(self.tasks.list, ListTasksRequest(page_size=PAGE // 2), context),
            "set_info": partial(self.configs.set_info, task_id, self.config, context),
            "get_info": partial(self.configs.get_info, task_id, context),
            "get_info_for_dispatch": partial(self.configs.get_info_for_dispatch, task_id),
        }[method]

    def task(self, shape, seed):
        task = tasks_of(shape, PAGE)[seed]
        task.id = f"{self.owner} {seed}"
        return task, task.id


def time_conversion(function, inputs, seconds):
    calls, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds or not calls:
        for arguments in inputs:
            function(*arguments)
        calls += len(inputs)
    return elapsed / calls


async def time_store(stores, method, shape, seconds):
    calls, elapsed, deadline = 0, 0.0, time.perf_counter() + seconds
    while time.perf_counter() < deadline or not calls:
        call = await stores.prepare(method, shape)
        started = time.perf_counter()
        result = await call()
        elapsed += time.perf_counter() - started
        calls += 1
        assert not method.startswith(("get", "list")) or (result.tasks if method == "list" else result)
    return elapsed / calls


async def serve(side, url=None):
    engine = url and create_async_engine(url)
    if side.endswith("traced"):
        event.listen(engine.sync_engine, "before_cursor_execute", lambda *_: None)
    stores_for = cache(lambda label: Stores(side, label, engine))
    for line in sys.stdin:
        case, shape, seconds = json.loads(line)
        if engine:
            method, label = case
            answer = await time_store(stores_for(label), method, shape, seconds)
        else:
            answer = time_conversion(*conversion(side, case, shape), seconds)
        assert not side.startswith("sdk") or "a2a_db" not in sys.modules
        print(json.dumps(answer), flush=True)
    if engine:
        await engine.dispose()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
