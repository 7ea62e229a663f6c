"""An agent's two stores, set up in each of the ways that the docs show."""

import json
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from a2a.server.context import ServerCallContext
from a2a.server.tasks import DatabasePushNotificationConfigStore, DatabaseTaskStore
from a2a.types.a2a_pb2 import ListTasksRequest, Task, TaskPushNotificationConfig
from google.protobuf.json_format import ParseDict
from sqlalchemy import event

from a2a_db import api
from a2a_db import conversions as ours
from tests.support.worker.caller import LoggedIn

SDK = tuple(map(int, version("a2a-sdk").split(".")[:3]))
NO_WAIT = api.GateOptions(quiet_period=0, yes=True)
IN_PROCESS = api.BatchOptions(workers=1)


def caller(name, version=None):
    state = {"headers": {"a2a-version": version} if version else {}}
    return ServerCallContext(user=LoggedIn(name), state=state) if name else ServerCallContext(state=state)


ALICE, BOB, ANONYMOUS = map(caller, ("alice", "bob", ""))


@dataclass
class Agent:
    tasks: DatabaseTaskStore
    configs: DatabasePushNotificationConfigStore

    async def listed(self, context, **params):
        return [task.id for task in (await self.tasks.list(ListTasksRequest(**params), context)).tasks]


def with_functions(engine, key=None, *, writers=True):
    return Agent(
        DatabaseTaskStore(
            engine,
            core_to_model_conversion=ours.core_to_compat_task_model if writers else None,
            model_to_core_conversion=ours.task_model_to_core,
        ),
        DatabasePushNotificationConfigStore(
            engine,
            encryption_key=key,
            core_to_model_conversion=ours.core_to_compat_push_notification_config_model if writers else None,
            model_to_core_conversion=partial(ours.push_notification_config_model_to_core, encryption_key=key),
        ),
    )


def with_readers(engine, key=None):
    return with_functions(engine, key, writers=False)


def rolling(engine, key=None):
    return Agent(ours.RollingTaskStore(engine), ours.RollingPushNotificationConfigStore(engine, encryption_key=key))


def installed(engine, key=None):
    ours.install()
    return Agent(DatabaseTaskStore(engine), DatabasePushNotificationConfigStore(engine, encryption_key=key))


def traced(engine, key=None):
    """Rolling stores on an engine with a listener, as tracing libraries add. They go through the ORM."""
    event.listen(engine.sync_engine, "before_cursor_execute", lambda *_: None)
    return rolling(engine, key)


def new_task(task_id="task", text="hello", **status):
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]}
    task = {
        "id": task_id,
        "contextId": "context",
        "status": {"state": "TASK_STATE_WORKING", "timestamp": "2025-07-02T16:43:53Z", **status},
        "history": [message],
        "artifacts": [{"artifactId": "a", "parts": [{"data": {"count": 3}}]}],
    }
    return ParseDict(task, Task())


def new_config(task_id="task", config_id="config", url="https://hooks.invalid/new"):
    return TaskPushNotificationConfig(task_id=task_id, id=config_id, url=url, authentication={"scheme": "Bearer"})


def snapshot(database):
    return [database.sql(f"SELECT * FROM {table} ORDER BY 1, 2") for table in ("tasks", "push_notification_configs")]


def formats(database, task_id="task", table="tasks"):
    """The label of a task's row, and the format of each column. A whole row has one."""
    [(label, *columns)] = database.sql(
        f"SELECT protocol_version, status, artifacts, history FROM {table} WHERE id = :id", id=task_id
    )
    status, artifacts, history = map(json.loads, columns)
    is_old = [status["state"].islower(), *("kind" in holder["parts"][0] for holder in artifacts + history)]
    return {label, *("0.3" if old else "1.0" for old in is_old)}


def set_phase(database, phase):
    database.sql("UPDATE a2a_db_state SET phase = :phase", phase=phase)
