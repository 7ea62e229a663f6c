"""Traffic on a store, and what the database must hold after it. Stores of either SDK can share one ledger."""

import threading
from uuid import uuid4

from tests.support.traffic import Traffic


def _directly(send, *args):
    return send(*args)


class Value:
    """The last acknowledged write, and the failed ones since, any of which may have committed."""

    def __init__(self, *possible):
        self._possible = [*possible]

    def check(self, value, what):
        self._possible = self._possible or [value]
        assert value in self._possible, f"{what} differs from the last acknowledged write"

    def write(self, value, send):
        self._possible.append(value)
        answer = send()
        self._possible = [value]
        return answer


class Conversation:
    def __init__(self, existing_id=None):
        self.id = existing_id or str(uuid4())
        self.lock = threading.Lock()
        # The task as it was last acknowledged, in the format of the store that saved it.
        self.saved = None
        self.is_new = existing_id is None
        self._turn, self._token = Value(None) if self.is_new else Value(), Value(None)

    def read(self, store, request=_directly):
        task = request(store.get, self.id)
        assert task or self.is_new, f"task {self.id} is not found"
        turns = task and [message["messageId"] for message in task.get("history") or []]
        self._turn.check(task and (task["contextId"], turns), f"task {self.id}")
        return task

    def read_token(self, store, request=_directly):
        tokens = [config["token"] for config in request(store.get_configs, self.id) if config["id"] == "live"]
        self._token.check(tokens or None, f"the push config of {self.id}")

    def add_turn(self, store, request):
        task = self.read(store, request) or {"id": self.id, "contextId": self.id}
        earlier, turn = (task.get("history") or [])[-11:], uuid4().hex
        value = (task["contextId"], [*(message["messageId"] for message in earlier), turn])
        self.saved = self._turn.write(value, lambda: request(store.save_turn, task | {"history": earlier}, turn))

    def set_token(self, store, request):
        self.read_token(store, request)
        config = {"id": "live", "url": "https://hooks.invalid/live", "token": uuid4().hex}
        self._token.write([config["token"]], lambda: request(store.set_config, self.id, config))


class Ledger:
    def __init__(self, existing=()):
        self.conversations = [Conversation(task_id) for task_id in existing]

    def verify(self, store):
        """The store returns every acknowledged write."""
        for conversation in self.conversations:
            conversation.read(store)
            conversation.read_token(store)


class StoreTraffic(Traffic):
    """Clients that begin conversations, and continue any in the ledger. After `max_tasks` they begin no more."""

    warm_up = 2

    def __init__(self, store, ledger, seed=0, *, clients=1, pause=0.0, configs=True, max_tasks=5000):
        super().__init__(range(clients), pause, seed)
        self.ledger = ledger
        self._store, self._configs, self._tasks_left = store, configs, max_tasks

    @property
    def acknowledged(self):
        """Each task that a save was acknowledged for, by id."""
        return {each.id: each.saved for each in self.ledger.conversations if each.saved}

    def step(self, client, chance):
        known = self.ledger.conversations
        if self._tasks_left > 0 or not known:
            self._tasks_left -= 1
            known.append(conversation := Conversation())
            self._continue(conversation, with_token=True)
        self._continue(chance.choice(known), with_token=chance.random() < 0.3)

    def _continue(self, conversation, with_token):
        with conversation.lock:
            conversation.add_turn(self._store, self.request)
            if with_token and self._configs:
                conversation.set_token(self._store, self.request)
