"""The tasks that live clients write to, and what the database must hold for each."""

import threading
from dataclasses import dataclass, field
from datetime import datetime, timezone
from uuid import uuid4

TURNS_KEPT = 6


@dataclass
class Value:
    """The last acknowledged write, and the failed ones since, any of which may have committed."""

    possible: list = field(default_factory=lambda: [None])

    def write(self, value, send):
        self.possible.append(value)
        send()
        self.possible = [value]


class Conversation:
    def __init__(self):
        self.id = str(uuid4())
        self.lock = threading.Lock()
        self._turns, self._token = Value(), Value()

    def read_turns(self, store):
        task = store.get(self.id)
        turns = task and [message["parts"][0]["text"] for message in task["history"]]
        assert turns in self._turns.possible, f"task {self.id} lost a write"
        return turns or []

    def read_token(self, store):
        tokens = [config["token"] for config in store.get_configs(self.id)] or None
        assert tokens in self._token.possible, f"the push config of {self.id} lost a write"

    def add_turn(self, store, is_old):
        turns = [*self.read_turns(store), uuid4().hex][-TURNS_KEPT:]
        role, state = ("user", "working") if is_old else ("ROLE_USER", "TASK_STATE_WORKING")
        task = {
            "id": self.id,
            "contextId": self.id,
            "status": {"state": state, "timestamp": datetime.now(timezone.utc).isoformat()},
            "history": [{"messageId": turn, "role": role, "parts": [{"text": turn}]} for turn in turns],
        }
        self._turns.write(turns, lambda: store.save(task))

    def set_token(self, store):
        self.read_token(store)
        config = {"id": "live", "url": "https://hooks.invalid/live", "token": uuid4().hex}
        self._token.write([config["token"]], lambda: store.set_config(self.id, config))


class Ledger:
    def __init__(self):
        self.conversations = []

    def begin(self):
        self.conversations.append(Conversation())
        return self.conversations[-1]

    def verify(self, store):
        for conversation in self.conversations:
            conversation.read_turns(store)
            conversation.read_token(store)
