"""A 1.0 client's webhook gets 1.0 events, on every transport."""

import grpc
import httpx
import pytest
from a2a.client import ClientConfig, create_client
from a2a.types import Message, SendMessageRequest


@pytest.mark.engines("sqlite")
async def test_its_webhook_gets_events(database, fleet, webhooks):
    database.cli("--create").check()
    (instance,) = fleet.start("rolling")
    for binding in ("JSONRPC", "HTTP+JSON", "GRPC"):
        settings = ClientConfig(
            httpx_client=httpx.AsyncClient(trust_env=False, timeout=60),
            grpc_channel_factory=grpc.aio.insecure_channel,
            supported_protocol_bindings=[binding],
        )
        token = f"{instance.name} {binding}"
        request = SendMessageRequest(
            message=Message(message_id="m", role="ROLE_USER", parts=[{"text": "milk"}]),
            configuration={"task_push_notification_config": {"url": webhooks.url, "token": token}},
        )
        async with await create_client(instance.url, settings) as client:
            events = [event async for event in client.send_message(request)]
        assert [list(body) for body in webhooks.received[token]] == [["task"], ["statusUpdate"], ["statusUpdate"]]
        assert len(events) == 3
