"""Answers one JSON line with another. The standard library's JSON keeps NaN, surrogates and big integers."""

import asyncio
import itertools
import json
import logging
import os
import sys
from importlib.metadata import version

if version("a2a-sdk").startswith("0."):
    from tests.support.worker.v03 import Stores
else:
    from tests.support.worker.v1 import Stores


class Worker:
    def __init__(self):
        self.stores = {}
        self._numbers = itertools.count()

    async def open_store(self, *args):
        number = next(self._numbers)
        self.stores[number] = Stores(*args)
        return number

    async def close_stores(self):
        while self.stores:
            await self.stores.popitem()[1].close()

    async def validate_task(self, task):
        return Stores.dump(Stores.parse_task(task))

    async def validate_config(self, config):
        return Stores.dump(Stores.parse_config(config))


async def answer(worker, number, store, method, args, kwargs):
    try:
        target = worker if store is None else worker.stores[store]
        line = json.dumps([number, await getattr(target, method)(*args, **kwargs), None])
    except Exception as error:
        line = json.dumps([number, None, [type(error).__name__, str(error)]])
    print(line, flush=True)


async def serve():
    """Calls run side by side, so that one which waits for a lock holds up no other."""
    worker, running = Worker(), set()
    while line := await asyncio.to_thread(sys.stdin.readline):
        running.add(call := asyncio.create_task(answer(worker, *json.loads(line))))
        call.add_done_callback(running.discard)
    # Open SQLite connections would keep an orphaned worker alive.
    os._exit(0)


logging.disable()
asyncio.run(serve())
