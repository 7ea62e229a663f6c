"""A real SDK release's stores in another process, behind a synchronous API.

Tasks and push configs are JSON in that release's own format: the 0.3 model dump, or 1.0 ProtoJSON.
"""

import itertools
import json
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.support.commands import CHECKOUT, child_environment
from tests.support.sdk import sdk_python


class SdkError(Exception):
    """What the SDK raised. `kind` is the name of its class."""

    def __init__(self, kind, message):
        super().__init__(f"{kind}: {message}")
        self.kind = kind


class Driver:
    def __init__(self, version):
        self.version = version
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sdk_python(version), "-m", "tests.support.worker"],
            cwd=CHECKOUT,
            env=child_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            self._process.kill()

    def call(self, store, method, /, *args, **kwargs):
        with self._lock:
            number = next(self._numbers)
            print(json.dumps([number, store, method, args, kwargs]), file=self._process.stdin, flush=True)
            # An interrupted call leaves its answer in the pipe.
            while line := self._process.stdout.readline():
                answered, value, error = json.loads(line)
                if answered == number:
                    if error:
                        raise SdkError(*error)
                    return value
        raise RuntimeError(f"the a2a-sdk {self.version} process ended with {self._process.wait()}")

    def store(self, url, *, tasks_table=None, push_table=None, encryption_key=None, compat=False, user=""):
        """On 1.x, `compat` passes the SDK's own conversion functions, and `user` is the default caller."""
        key = encryption_key.decode() if isinstance(encryption_key, bytes) else encryption_key
        tables = [tasks_table or "tasks", push_table or "push_notification_configs"]
        return Store(self, self.call(None, "open_store", str(url), *tables, key, compat), user)

    def close_stores(self):
        self.call(None, "close_stores")

    def validate_task(self, task):
        return self.call(None, "validate_task", task)

    def validate_config(self, config):
        return self.call(None, "validate_config", config)


@dataclass
class Traffic:
    """Filled in when the `traffic` block ends. `worst_wait` is in seconds, and leaves out the warm-up."""

    requests: int = 0
    worst_wait: float = 0.0
    failures: list = field(default_factory=list)
    acknowledged: dict = field(default_factory=dict)
    acknowledged_configs: dict = field(default_factory=dict)
    # The saves of a task that failed after its last acknowledged one. Any of them may have committed.
    uncertain: dict = field(default_factory=dict)


class Store:
    """A task store and a push config store on one engine. 0.3 has no callers, and ignores `user`."""

    def __init__(self, driver, number, user):
        self._driver, self._number, self._user = driver, number, user

    def _call(self, method, *args):
        return self._driver.call(self._number, method, *args)

    def _call_as(self, user, method, *args):
        return self._call(method, self._user if user is None else user, *args)

    def initialize(self, *, tasks=True, configs=True):
        self._call("initialize", tasks, configs)
        return self

    def save(self, task, *, user=None):
        self._call_as(user, "save", task)

    def save_many(self, tasks, *, user=None):
        self._call_as(user, "save_many", list(tasks))

    def get(self, task_id, *, user=None):
        return self._call_as(user, "get", task_id)

    def get_many(self, task_ids, *, user=None):
        return self._call_as(user, "get_many", list(task_ids))

    def delete(self, task_id, *, user=None):
        self._call_as(user, "delete", task_id)

    def list(self, *, user=None, **params):
        """1.x only. Takes the fields of ListTasksRequest, and returns the response with all its keys."""
        return self._call_as(user, "list", params)

    def set_config(self, task_id, config, *, user=None):
        self._call_as(user, "set_config", task_id, config)

    def get_configs(self, task_id, *, user=None):
        return self._call_as(user, "get_configs", task_id)

    def close(self):
        self._call("close")

    @contextmanager
    def traffic(self, clients=1, pause=0.0, *, existing=(), configs=True, max_tasks=5000, user=None):
        """Live clients that create, read and update tasks, their own and those `existing`.

        `pause` follows each request. After `max_tasks` new tasks they only read and update.
        """
        traffic = Traffic()
        self._call_as(user, "start_traffic", clients, pause, [*existing], configs, max_tasks)
        try:
            yield traffic
        finally:
            vars(traffic).update(self._call("stop_traffic"))
