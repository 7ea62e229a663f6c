"""A real SDK release's stores in another process, behind a synchronous API.

Tasks and push configs are JSON in that release's own format: the 0.3 model dump, or 1.0 ProtoJSON.
"""

import itertools
import json
import subprocess
import threading
from concurrent.futures import Future

from tests.support.commands import CHECKOUT, child_environment
from tests.support.conversations import Ledger, StoreTraffic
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
        self._waiting, self._ended = {}, None
        self._reader = threading.Thread(target=self._read_answers, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            self._process.kill()
            self._reader.join()

    def call(self, store, method, /, *args, **kwargs):
        """Any number of threads may call at once."""
        with self._lock:
            if self._ended:
                raise self._ended
            number = next(self._numbers)
            line = json.dumps([number, store, method, args, kwargs])
            answer = self._waiting[number] = Future()
            print(line, file=self._process.stdin, flush=True)
        value, error = answer.result()
        if error:
            raise SdkError(*error)
        return value

    def _read_answers(self):
        for line in self._process.stdout:
            if line.endswith("\n"):
                number, *answer = json.loads(line)
                self._waiting.pop(number).set_result(answer)
        with self._lock:
            self._ended = RuntimeError(f"the a2a-sdk {self.version} process ended with {self._process.wait()}")
            for answer in self._waiting.values():
                answer.set_exception(self._ended)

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

    def save_turn(self, task, message_id):
        """Saves the task with one more message and a new status, and returns it."""
        return self._call_as(None, "save_turn", task, message_id)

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

    def traffic(self, clients=1, pause=0.0, *, existing=(), configs=True, max_tasks=5000):
        """Live clients that create, read and update tasks, their own and those `existing`, inside `with`."""
        self.initialize(configs=configs)
        return StoreTraffic(self, Ledger(existing), clients=clients, pause=pause, configs=configs, max_tasks=max_tasks)
