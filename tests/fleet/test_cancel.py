"""The usual `cancel` body, on an instance whose copy of the task is out of date."""

import pytest

from tests.fleet.clients import ANONYMOUS, RequestFailed
from tests.fleet.instances import OLD


@pytest.mark.engines("postgresql")
def test_every_turn_stays_and_the_webhook_hears_of_it(database, fleet, ledger, old_client, webhooks):
    database.cli("--create").check()
    old, new = fleet.start(OLD, "compat")
    canceled, finished = (ledger.begin(ANONYMOUS, old_client, new) for _ in range(2))
    canceled.set_config(old_client, old)
    canceled.add_item(old_client, old)
    canceled.cancel(old_client, new)
    task = webhooks.received[canceled.config["token"]][-1]
    assert task["status"]["state"] == "canceled"
    assert [message["parts"][0]["text"] for message in task["history"]] == canceled.messages

    finished.finish(old_client, old)
    for request in (finished.cancel, finished.add_item):
        with pytest.raises(RequestFailed, match=r"cannot be canceled|terminal state: completed"):
            request(old_client, new)
    ledger.verify([old, new])
