"""All that a 0.3 client and its webhook receive from one instance, without what differs on every run."""

import json
import re

from tests.fleet.clients import DRIVERS
from tests.support import sdk
from tests.support.commands import run

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The zone stays, because its spelling could differ.
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6})?")


def record(instance, webhooks):
    """By transport and step, the list of what arrived. A float is kept as its text, so that 2.0 is not 2."""
    arguments = (instance.url, instance.grpc_address, webhooks.url, instance.name)
    result = run(sdk.sdk_python(sdk.OLD), DRIVERS / "recorder_v03.py", *arguments, env={"no_proxy": "127.0.0.1"})
    found = json.loads(result.check().stdout)
    for token, bodies in list(webhooks.received.items()):
        if token.startswith(f"{instance.name} "):
            _, transport, purpose = token.split()
            found[transport][f"webhook of the {purpose} task"] = bodies
            found[transport][f"webhook headers of the {purpose} task"] = [{"names": webhooks.headers[token]}]
    text = json.dumps(found)
    for varying, name in zip(arguments, ("URL/", "GRPC", "WEBHOOK", "AGENT"), strict=True):
        text = text.replace(varying, name)
    return json.loads(_TIME.sub("TIME", _UUID.sub("UUID", text)), parse_float=lambda spelled: f"float {spelled}")
