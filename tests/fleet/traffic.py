"""Paced background traffic: each caller bounces a few conversations between the instances in rotation."""

from tests.fleet.clients import CALLERS
from tests.support import traffic

PAUSE = 0.1
OPEN_CONVERSATIONS = 3


class Traffic(traffic.Traffic):
    must_succeed = True

    def __init__(self, fleet, ledger):
        super().__init__(CALLERS, PAUSE)
        self._fleet, self._ledger = fleet, ledger
        self._open = {caller: [] for caller in CALLERS}

    def step(self, client, chance):
        self.request(self._call_an_instance, client, chance)

    def _call_an_instance(self, caller, chance):
        with self._fleet.route(chance.choice) as instance:
            self._step(chance, caller, self._open[caller], instance)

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
