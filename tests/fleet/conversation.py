"""One caller's task: makes its requests, and remembers what the fleet acknowledged."""

import json
import uuid


class Conversation:
    def __init__(self, caller, webhooks):
        self.caller = caller
        self.id = self.context_id = self.state = self.config = None
        # None for a task that 0.3 made, which records no owner.
        self.owner = None
        self.messages = []
        self.artifacts = []
        self._items = []
        self._webhooks = webhooks
        self._notifications = []

    def add_item(self, client, instance, stream=False):
        item = f"café-{uuid.uuid4().hex[:8]}"
        self._send(client, instance, stream, item, "input_required", announced=item)
        self._items.append(item)
        self.messages += [item, f"Added {item}. What else?"]

    def finish(self, client, instance, stream=False):
        self._send(client, instance, stream, "done", "completed", announced="completed")
        self.messages.append("done")
        self.artifacts.append("\n".join(self._items))

    def cancel(self, client, instance):
        self.state = client.call("cancel", instance, self.caller, task_id=self.id)
        assert self.state == "canceled"

    def set_config(self, client, instance):
        """Registers the webhook, or gives it a new token."""
        config = {"id": "hook", "url": self._webhooks.url, "token": uuid.uuid4().hex}
        client.call("set_config", instance, self.caller, task_id=self.id, config=config)
        self.config = config

    def verify(self, client, instance):
        """The instance returns every acknowledged write, and the webhook heard of every turn."""
        where = f"task {self.id} with {client.name} on {instance.name}"
        task = client.call("get", instance, self.caller, task_id=self.id)
        assert task == {"state": self.state, "messages": self.messages, "artifacts": self.artifacts}, where
        if self.config:
            config = client.call("get_config", instance, self.caller, task_id=self.id, config_id="hook")
            assert config == self.config, where
        for token, word in self._notifications:
            assert word in json.dumps(self._webhooks.received[token], ensure_ascii=False).lower(), where

    def _send(self, client, instance, stream, text, state, announced):
        task = client.call(
            "send", instance, self.caller, stream, text=text, task_id=self.id, context_id=self.context_id
        )
        if self.id is None:
            self.id, self.context_id = task["id"], task["context_id"]
            self.owner = None if instance.is_old else self.caller
        assert task == {"id": self.id, "context_id": self.context_id, "state": state}, instance.name
        self.state = state
        if self.config:
            self._notifications.append((self.config["token"], announced))
