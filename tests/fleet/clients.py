"""A real SDK client in a process of its own, since 0.3 and 1.x cannot share one."""

import itertools
import json
import subprocess
import threading
from concurrent.futures import Future
from pathlib import Path

from tests.support.commands import child_environment

DRIVERS = Path(__file__).parent / "drivers"
BEARERS = {"alice": "token-of-alice", "bob": "token-of-bob"}
ANONYMOUS = ""
CALLERS = [*BEARERS, ANONYMOUS]


class RequestFailed(Exception):
    pass


class Client:
    def __init__(self, python, driver):
        self.name = driver
        self._process = subprocess.Popen(
            [python, DRIVERS / f"{driver}.py"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=child_environment(),
        )
        self._numbers = itertools.count()
        self._replies = {}
        self._writing = threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def call(self, operation, instance, caller, stream=False, **arguments):
        """Makes one request, and never retries it."""
        request = {"operation": operation, "url": instance.url, "stream": stream, "arguments": arguments}
        with self._writing:
            number = next(self._numbers)
            future = self._replies[number] = Future()
            line = json.dumps({"number": number, "bearer": BEARERS.get(caller), **request})
            print(line, file=self._process.stdin, flush=True)
        reply = future.result(timeout=60)
        if "error" in reply:
            raise RequestFailed(
                f"{operation} {arguments} by {caller!r} with {self.name} on {instance.name}: {reply['error']}"
            )
        return reply["result"]

    def close(self):
        self._process.terminate()
        self._reader.join()
        self._process.communicate()

    def _read(self):
        for line in self._process.stdout:
            reply = json.loads(line)
            self._replies.pop(reply["number"]).set_result(reply)
