"""A live client of one store. Old and new clients continue each other's conversations."""

import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.waiting import wait_until

PAUSE = 0.04
# What a fault itself does to a request. Any other failure fails the test.
DISRUPTED = re.compile(
    r"connect|shutting down|starting up|shutdown|gone away|was killed|interrupted|is locked|\(1213,"
    # asyncpg, between the notice that a session has ended and the closing of its socket.
    r"|cannot switch to state",
    re.IGNORECASE,
)


class Traffic:
    """Flows inside `with`, and can be entered again."""

    def __init__(self, store, ledger, seed, *, is_old):
        self._store, self._ledger, self._is_old = store, ledger, is_old
        self._chance = random.Random(f"{seed} {is_old}")
        self._stopping = threading.Event()
        self.acknowledged = self.disrupted = 0

    def __enter__(self):
        self._stopping.clear()
        self._pool = ThreadPoolExecutor(1)
        self._client = self._pool.submit(self._run)
        goal = self.acknowledged + 3
        wait_until(lambda: self.acknowledged >= goal or self._client.done(), "the first writes")
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown()
        self._client.result()

    def _run(self):
        while not self._stopping.wait(PAUSE):
            try:
                self._write()
                self.acknowledged += 1
            except Exception as error:
                if isinstance(error, AssertionError) or not DISRUPTED.search(f"{type(error).__name__} {error}"):
                    raise
                self.disrupted += 1

    def _write(self):
        known = self._ledger.conversations
        # New tasks grow rarer, so that a long journey does not have a much larger table.
        is_new = self._chance.random() * len(known) < 1.5
        conversation = self._ledger.begin() if is_new else self._chance.choice(known)
        with conversation.lock:
            conversation.add_turn(self._store, self._is_old)
            if self._chance.random() < 0.4:
                conversation.set_token(self._store)
