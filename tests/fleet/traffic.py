"""Paced background traffic: each caller bounces a few conversations between the instances in rotation."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.fleet.clients import CALLERS

PAUSE = 0.1
MOST_STEPS_PER_CALLER = 2000
OPEN_CONVERSATIONS = 3


class Traffic:
    """Flows inside `with`, and resumes in the next. `advance` or leaving raises a failed request."""

    def __init__(self, fleet, ledger):
        self._fleet, self._ledger = fleet, ledger
        self._steps = 0
        self._open = {caller: [] for caller in CALLERS}
        self._stepped = threading.Condition()
        self._stopping = threading.Event()

    def __enter__(self):
        self._stopping.clear()
        self._pool = ThreadPoolExecutor(len(CALLERS))
        self._callers = [self._pool.submit(self._run, caller) for caller in CALLERS]
        return self

    def __exit__(self, *error):
        self._stopping.set()
        self._pool.shutdown()
        self._raise_failure()

    @contextmanager
    def paused(self):
        self.__exit__()
        yield
        self.__enter__()

    def advance(self, steps=20):
        """Waits until that many more requests have been answered."""
        with self._stepped:
            goal = self._steps + steps
            while self._steps < goal:
                self._raise_failure()
                self._stepped.wait(PAUSE)

    def _raise_failure(self):
        for caller in self._callers:
            if caller.done():
                caller.result()

    def _run(self, caller):
        rng = random.Random(caller)
        for _ in range(MOST_STEPS_PER_CALLER):
            if self._stopping.wait(PAUSE):
                return
            with self._fleet.route(rng.choice) as instance:
                self._step(rng, caller, self._open[caller], instance)
            with self._stepped:
                self._steps += 1
                self._stepped.notify_all()
        raise RuntimeError("the traffic ran out before the test ended")

    def _step(self, rng, caller, conversations, instance):
        client, stream = rng.choice(self._ledger.clients), rng.random() < 0.5
        if len(conversations) < OPEN_CONVERSATIONS:
            conversations.append(self._ledger.begin(caller, client, instance, stream))
            return
        conversation, draw = rng.choice(conversations), rng.random()
        if draw < 0.15:
            conversation.set_config(client, instance)
        elif draw < 0.3:
            conversation.verify(client, instance)
        elif draw < 0.4 and not instance.is_old:
            self._ledger.list_tasks(caller, instance)
        # The first conversation never ends, so that it lives through every phase.
        elif draw < 0.75 or conversation is conversations[0]:
            conversation.add_item(client, instance, stream)
        else:
            conversations.remove(conversation)
            if draw < 0.9:
                conversation.finish(client, instance, stream)
            else:
                conversation.cancel(client, instance)
