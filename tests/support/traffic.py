"""Live traffic beside a command: clients in threads, and a record of how long each request took and how it ended."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from tests.support.waiting import wait_until

# A server that is down refuses at once, and must not be asked in a busy loop.
PAUSE_AFTER_FAILURE = 0.05


@dataclass
class Request:
    name: str
    # Both are readings of time.monotonic(). `ended` is None while the request is in flight.
    started: float
    ended: float | None = None
    error: str | None = None

    @property
    def wait(self):
        return (self.ended or time.monotonic()) - self.started


class RequestFailedError(Exception):
    """Ends a client's step. The failure is in the record already."""


class Traffic:
    """Flows inside `with`, and can be entered again. A subclass says in `step` what a client does.

    An AssertionError in a step is a wrong answer, and is raised by `advance` or on leaving. A request that fails
    is only recorded, unless `must_succeed` is set.
    """

    must_succeed = False
    # Steps to take on entering. The first ones, which open connections, stay out of the waits.
    warm_up = 0

    def __init__(self, clients, pause, seed=0):
        self.log = []
        self._chances = {client: random.Random(f"{seed} {client}") for client in clients}
        self._pause, self._steps, self._warm_at = pause, 0, None
        self._stopping = threading.Event()

    def step(self, client, chance):
        raise NotImplementedError

    def request(self, send, *args):
        """Times one call of `send`, and returns its answer."""
        self.log.append(request := Request(getattr(send, "__name__", "request"), time.monotonic()))
        try:
            return send(*args)
        except Exception as error:
            request.error = f"{request.name}: {type(error).__name__}: {str(error)[:400]}"
            if self.must_succeed or isinstance(error, AssertionError):
                raise
            raise RequestFailedError from error
        finally:
            request.ended = time.monotonic()
            self._stopping.wait(max(self._pause, PAUSE_AFTER_FAILURE if request.error else 0))

    @property
    def requests(self):
        return len(self.log)

    @property
    def failures(self):
        return [request.error for request in self.log if request.error]

    @property
    def worst_wait(self):
        return max((request.wait for request in self.log if request.started >= self._warm_at), default=0.0)

    def during(self, start, end=None):
        """The requests that were in flight at any time between two readings of time.monotonic()."""
        end = end or time.monotonic()
        return [request for request in self.log if request.started <= end and (request.ended or end) >= start]

    def advance(self, steps=20):
        """Waits until that many more steps have succeeded."""
        goal = self._steps + steps
        wait_until(lambda: self._raise_error() or self._steps >= goal, f"{steps} steps of traffic", timeout=180)

    def __enter__(self):
        self._stopping.clear()
        self._pool = ThreadPoolExecutor(len(self._chances))
        self._clients = [self._pool.submit(self._run, *client) for client in self._chances.items()]
        try:
            self.advance(self.warm_up * len(self._clients))
        except BaseException:
            self._stopping.set()
            raise
        self._warm_at = self._warm_at or time.monotonic()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown()
        self._raise_error()

    @contextmanager
    def paused(self):
        self.__exit__()
        yield
        self.__enter__()

    def _run(self, client, chance):
        while not self._stopping.is_set():
            with suppress(RequestFailedError):
                self.step(client, chance)
                self._steps += 1

    def _raise_error(self):
        for client in self._clients:
            if client.done():
                client.result()
