"""Step 2: a 0.3 and a 1.x instance serve the same conversations, to logged-in and anonymous callers."""

import itertools

import pytest

from tests.fleet.clients import CALLERS, RequestFailed
from tests.fleet.instances import OLD
from tests.fleet.traffic import Traffic


def bounce(ledger, caller, here, there, client, other_client):
    """Every request goes to the instance that did not serve the one before."""
    conversation = ledger.begin(caller, client, here, stream=True)
    conversation.set_config(other_client, there)
    conversation.add_item(other_client, here)
    conversation.add_item(client, there)
    conversation.set_config(client, here)
    conversation.add_item(other_client, there, stream=True)
    return conversation


def serve_mixed(database, fleet, ledger, new_client, stores):
    (old,) = fleet.start(OLD)
    before_expand = [bounce(ledger, caller, old, old, *ledger.clients) for caller in CALLERS]
    database.cli().check()
    (new,) = fleet.start(stores)

    for conversation in before_expand:
        conversation.add_item(new_client, new)
    for caller, (here, there) in itertools.product(CALLERS, [(old, new), (new, old)]):
        one, other = ledger.clients
        bounce(ledger, caller, here, there, one, other).finish(one, here)
        bounce(ledger, caller, here, there, other, one).cancel(other, here)
    fleet.admit(old, new)
    with Traffic(fleet, ledger) as traffic:
        traffic.advance(30)

    ledger.verify([old, new])
    ledger.verify_listings(new)
    for owner, stranger in itertools.permutations(CALLERS, 2):
        owned = next(conversation for conversation in ledger.conversations if conversation.owner == owner)
        with pytest.raises(RequestFailed, match="TaskNotFound"):
            new_client.call("get", new, stranger, task_id=owned.id)
    assert fleet.tracebacks() == {}


def test_the_sdks_stores_lose_and_leak_nothing(database, fleet, ledger, new_client):
    serve_mixed(database, fleet, ledger, new_client, "compat")


# test_journey.py has the rolling stores beside 0.3 on every engine.
@pytest.mark.engines("postgresql", "mysql")
def test_the_rolling_stores_lose_and_leak_nothing(database, fleet, ledger, new_client):
    serve_mixed(database, fleet, ledger, new_client, "rolling")
