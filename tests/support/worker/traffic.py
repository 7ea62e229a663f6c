"""Live clients of one store, and the record of what they were told."""

import asyncio
import random
import time
from datetime import datetime, timezone
from uuid import uuid4

MAX_HISTORY = 12
MAX_FAILURES = 1000
FAILED = object()


class Traffic:
    def __init__(self, stores, user, pause, configs, max_tasks):
        self._stores, self._user, self._pause = stores, user, pause
        self._configs, self._tasks_left = configs, max_tasks
        self._stopping = False
        self._clients = []
        self.requests, self.worst_wait, self.failures = 0, 0.0, []
        self.acknowledged, self.acknowledged_configs, self.uncertain = {}, {}, {}

    async def start(self, clients, existing):
        # No two clients share a task, so the last acknowledged save is also the last one made.
        shares = [([], existing[number::clients], random.Random(number)) for number in range(clients)]
        for _ in range(2):
            await asyncio.gather(*(self._round(*share) for share in shares))
        self.requests, self.worst_wait = 0, 0.0
        self._clients = [asyncio.create_task(self._client(share)) for share in shares]

    async def stop(self):
        self._stopping = True
        await asyncio.gather(*self._clients)
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    async def _client(self, share):
        while True:
            await self._round(*share)
            if self._stopping or len(self.failures) >= MAX_FAILURES:
                return

    async def _round(self, own, existing, chance):
        if self._tasks_left > 0 or not own:
            self._tasks_left -= 1
            task = {"id": str(uuid4()), "contextId": str(uuid4())}
            if await self._save_turn(task):
                own.append(task["id"])
                if self._configs:
                    await self._register_webhook(task["id"])
        if own:
            await self._update(chance.choice(own), exclusive=True)
        if existing:
            await self._update(chance.choice(existing), exclusive=False)

    async def _update(self, task_id, exclusive):
        task = await self._request("get", task_id)
        if task is None:
            self.failures.append(f"get {task_id}: not found")
        elif task is not FAILED:
            if exclusive and task not in (self.acknowledged[task_id], *self.uncertain.get(task_id, ())):
                self.failures.append(f"get {task_id}: differs from the last acknowledged save")
            await self._save_turn(task)

    async def _save_turn(self, task):
        stores, now = self._stores, datetime.now(timezone.utc)
        history = [*(task.get("history") or []), stores.message(str(uuid4()), f"Any news at {now:%X}?")]
        changes = {"status": stores.status(now), "history": history[-MAX_HISTORY:]}
        task = stores.dump(stores.parse_task(task | changes))
        if await self._request("save", task) is FAILED:
            self.uncertain.setdefault(task["id"], []).append(task)
            return False
        self.acknowledged[task["id"]] = task
        self.uncertain.pop(task["id"], None)
        return True

    async def _register_webhook(self, task_id):
        config = {"id": "live", "url": f"https://hooks.invalid/{task_id}", "token": uuid4().hex}
        if await self._request("set_config", task_id, config) is FAILED:
            return
        self.acknowledged_configs[task_id] = config
        found = await self._request("get_configs", task_id)
        if found is not FAILED and [each.get("token") for each in found] != [config["token"]]:
            self.failures.append(f"get_configs {task_id}: differs from the acknowledged config")

    async def _request(self, method, *args):
        started = time.perf_counter()
        try:
            answer = await getattr(self._stores, method)(self._user, *args)
        except Exception as error:
            self.failures.append(f"{method}: {type(error).__name__}: {str(error)[:300]}")
            answer = FAILED
        self.requests += 1
        self.worst_wait = max(self.worst_wait, time.perf_counter() - started)
        # A server that is down refuses at once, and must not be asked in a busy loop.
        await asyncio.sleep(max(self._pause, 0.05) if answer is FAILED else self._pause)
        return answer
