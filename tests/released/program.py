"""A program that uses only what the first release's docs describe. It runs unchanged on that release and on today's.

It answers one JSON line with another, so that a test pays for its imports only once.
"""

import asyncio
import inspect
import json
import sys
import traceback
from functools import partial
from importlib.metadata import entry_points

from a2a.auth.user import User
from a2a.server.context import ServerCallContext
from a2a.server.tasks import DatabasePushNotificationConfigStore, DatabaseTaskStore
from a2a.types import Task, TaskPushNotificationConfig
from click.testing import CliRunner
from google.protobuf.json_format import MessageToDict, ParseDict
from sqlalchemy import NullPool
from sqlalchemy.ext.asyncio import create_async_engine

from a2a_db import api, cli, conversions

stores = {}


class LoggedIn(User):
    is_authenticated = True
    user_name = "alice"


ALICE = ServerCallContext(user=LoggedIn())


def command(*words):
    [script] = entry_points(group="console_scripts", name="a2adb")
    sys.argv = ["a2a-db", *words]
    with CliRunner().isolation() as (stdout, stderr, _):
        try:
            code = script.load()()
        except SystemExit as end:
            code = end.code
        sys.stdout.flush()
        sys.stderr.flush()
        return code or 0, stdout.getvalue().decode(), stderr.getvalue().decode()


def options(group=cli.root, name="a2a-db"):
    """For each command, whether each of its options is a flag, and whether it can be repeated."""
    found = {name: {word: [p.is_flag, p.multiple] for p in group.params for word in p.opts if word.startswith("-")}}
    for word, child in getattr(group, "commands", {}).items():
        found |= options(child, f"{name} {word}")
    return found


def signatures():
    """For each public name, its positional parameters in order, all its parameters, and those that it requires."""
    found = {}
    for module in (api, conversions):
        for name in module.__all__:
            value = getattr(module, name)
            if isinstance(value, type) and issubclass(value, Exception):
                found[name] = {"bases": [base.__name__ for base in value.__mro__]}
                continue
            parameters = [p for p in inspect.signature(value).parameters.values() if "VAR" not in p.kind.name]
            found[name] = {
                "positional": [p.name for p in parameters if p.kind is not p.KEYWORD_ONLY],
                "all": [p.name for p in parameters],
                "required": [p.name for p in parameters if p.default is p.empty],
            }
    return found


def start_rolling_stores(url, key):
    engine = create_async_engine(url, poolclass=NullPool)
    stores["tasks"] = conversions.RollingTaskStore(engine)
    stores["configs"] = conversions.RollingPushNotificationConfigStore(engine, encryption_key=key)


def start_stores_with_functions(url, key):
    engine = create_async_engine(url, poolclass=NullPool)
    stores["tasks"] = DatabaseTaskStore(
        engine,
        core_to_model_conversion=conversions.core_to_compat_task_model,
        model_to_core_conversion=conversions.task_model_to_core,
    )
    stores["configs"] = DatabasePushNotificationConfigStore(
        engine,
        encryption_key=key,
        core_to_model_conversion=conversions.core_to_compat_push_notification_config_model,
        model_to_core_conversion=partial(conversions.push_notification_config_model_to_core, encryption_key=key),
    )


async def save(task, config):
    await stores["tasks"].save(ParseDict(task, Task()), ALICE)
    await stores["configs"].set_info(task["id"], ParseDict(config, TaskPushNotificationConfig()), ALICE)


async def read(ids):
    """Each task with its push configs."""
    tasks = [await stores["tasks"].get(id, ALICE) for id in ids]
    configs = [await stores["configs"].get_info(id, ALICE) for id in ids]
    return {
        id: [task and MessageToDict(task), [MessageToDict(config) for config in its_configs]]
        for id, task, its_configs in zip(ids, tasks, configs, strict=True)
    }


if __name__ == "__main__":
    loop = asyncio.new_event_loop()
    for line in sys.stdin:
        name, arguments = json.loads(line)
        try:
            value = globals()[name](*arguments)
            answer = [loop.run_until_complete(value) if inspect.isawaitable(value) else value, None]
        except Exception:
            answer = [None, traceback.format_exc()]
        print(json.dumps(answer), flush=True)
