"""What a 0.3 client can still tell apart on a 1.x instance. Each difference is a row of the table in the docs.

Each function checks that its difference is there, and takes it out of the two records. Then they must be equal.
"""

TRANSPORTS = ("JSON-RPC", "REST", "gRPC")


def state(task):
    return task["kind"], task["status"]["state"]


def card(old, new):
    for [served] in new["cards"].values():
        assert served.pop("supportedInterfaces")


def first_event(old, new):
    for transport in TRANSPORTS:
        assert state(new[transport]["stream"].pop(0)) == ("task", "submitted")
        assert state(new[transport]["webhook of the streamed task"].pop(0)) == ("task", "submitted")
        [before], [after] = old[transport]["send without waiting"], new[transport]["send without waiting"]
        assert (before.pop("status")["state"], after.pop("status")["state"]) == ("working", "submitted")


def resubscribing(old, new):
    for transport in TRANSPORTS:
        assert state(new[transport]["resubscribe"].pop(0)) == ("task", "working")
        [before], [after] = (record[transport].pop("resubscribe to a waiting task") for record in (old, new))
        assert "error" in before
        assert state(after) == ("task", "input-required")


def cancel(old, new):
    for transport in TRANSPORTS:
        assert state(new[transport]["webhook of the sent task"].pop()) == ("task", "canceled")


def refused_rest_stream(old, new):
    for step, status in (("stream to an unknown task", 404), ("resubscribe to a finished task", 400)):
        # The client's name for a broken connection.
        assert old["REST"].pop(step) == [{"error": 503}]
        assert new["REST"].pop(step) == [{"error": status}]


def empty_metadata(old, new):
    for transport in ("REST", "gRPC"):
        tasks = [task for step, got in old[transport].items() if step.startswith("webhook of") for task in got]
        sent = [message for task in tasks for message in task["history"] if message["role"] == "user"]
        assert {str(message.pop("metadata")) for message in sent} == {"{}"}


DIFFERENCES = {
    "The agent card": card,
    "A new task's first event": first_event,
    "Resubscribing": resubscribing,
    "A cancel": cancel,
    "A refused stream over REST": refused_rest_stream,
    "Empty metadata": empty_metadata,
}


def assert_no_others(old, new):
    for take_out in DIFFERENCES.values():
        take_out(old, new)
    for transport, steps in old.items():
        for step, received in steps.items():
            assert new[transport][step] == received, (transport, step)
    assert new == old
