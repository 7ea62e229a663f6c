"""Every conversation and every listing of one test, and the checks over all of them."""

import itertools

from tests.fleet.clients import CALLERS
from tests.fleet.conversation import Conversation


class Ledger:
    def __init__(self, old_client, new_client, webhooks):
        self.clients = (old_client, new_client)
        self.conversations = []
        self._lister = new_client
        self._webhooks = webhooks
        self._listed = set()

    def begin(self, caller, client, instance, stream=False):
        conversation = Conversation(caller, self._webhooks)
        conversation.add_item(client, instance, stream)
        self.conversations.append(conversation)
        return conversation

    def list_tasks(self, caller, instance):
        ids = self._lister.call("list_tasks", instance, caller)
        self._listed.update((caller, task_id) for task_id in ids)
        return ids

    def verify(self, instances):
        """No acknowledged write is lost, and no listing ever showed a task that was not the caller's."""
        assert self.conversations
        for instance in instances:
            for conversation, client in zip(self.conversations, itertools.cycle(self.clients)):
                conversation.verify(client, instance)
        owned = {(conversation.owner, conversation.id) for conversation in self.conversations}
        assert self._listed <= owned

    def verify_listings(self, instance):
        """With no request in flight, each caller lists exactly the tasks that they made on 1.x."""
        for caller in CALLERS:
            own = [conversation.id for conversation in self.conversations if conversation.owner == caller]
            assert sorted(self.list_tasks(caller, instance)) == sorted(own), caller
