"""Holds one conversation with an agent through each of the 0.3 SDK's transports, and prints all that it receives.

Arguments: the agent's URL, its gRPC address, a webhook's URL, and a prefix for the webhook's tokens.
"""

import asyncio
import inspect
import json
import sys
from contextlib import aclosing

import grpc
import httpx
from a2a.client.transports import GrpcTransport, JsonRpcTransport, RestTransport
from a2a.types import (
    GetTaskPushNotificationConfigParams,
    MessageSendParams,
    TaskIdParams,
    TaskPushNotificationConfig,
    TaskQueryParams,
)

URL, GRPC_ADDRESS, WEBHOOK, PREFIX = sys.argv[1:]
CARDS = (".well-known/agent-card.json", ".well-known/agent.json", "rest/.well-known/agent-card.json")
DATA = {"n": 2, "price": 2.0, "order": 1234567890123456789, "note": None}


def plain(model):
    return model.model_dump(mode="json", exclude_none=True)


def failure(error):
    if isinstance(error, grpc.RpcError):
        return {"error": error.code().name, "words": error.details()}
    if hasattr(error, "error"):
        return {"error": error.error.code, "words": error.error.message}
    response = getattr(error.__cause__, "response", None)
    if response is not None and response.is_stream_consumed:
        return {"error": response.status_code, "words": response.json()}
    return {"error": getattr(error, "status_code", type(error).__name__)}


async def first_of(stream):
    async with aclosing(stream):
        return await anext(stream)


async def converse(name, client):
    record = {}

    def webhook(purpose):
        authentication = {"schemes": ["Bearer"], "credentials": "secret"}
        return {"id": "hook", "url": WEBHOOK, "token": f"{PREFIX} {name} {purpose}", "authentication": authentication}

    def say(text, task=None, *parts, **configuration):
        ids = {"taskId": task["id"], "contextId": task["contextId"]} if task else {}
        message = {"messageId": text, "role": "user", "parts": [{"kind": "text", "text": text}, *parts], **ids}
        return MessageSendParams(message=message, configuration={"blocking": True, **configuration})

    async def step(title, call):
        record[title] = received = []
        try:
            if inspect.isasyncgen(call):
                async for event in call:
                    received.append(plain(event))
            else:
                received.append(plain(await call))
        except Exception as error:
            received.append(failure(error))
        last = received[-1]
        return {"id": last.get("taskId") or last.get("id"), "contextId": last.get("contextId")}

    first = say("milk", None, {"kind": "data", "data": DATA}, pushNotificationConfig=webhook("streamed"))
    task = await step("stream", client.send_message_streaming(first))
    await step("streamed follow-up", client.send_message_streaming(say("eggs", task)))
    await step("last stream", client.send_message_streaming(say("done", task)))
    await step("get", client.get_task(TaskQueryParams(id=task["id"])))
    await step("get one message", client.get_task(TaskQueryParams(id=task["id"], history_length=1)))
    await step("message to a finished task", client.send_message(say("more", task)))
    await step("cancel a finished task", client.cancel_task(TaskIdParams(id=task["id"])))
    await step("resubscribe to a finished task", client.resubscribe(TaskIdParams(id=task["id"])))

    task = await step("send", client.send_message(say("tea")))
    config = TaskPushNotificationConfig(task_id=task["id"], push_notification_config=webhook("sent"))
    await step("set webhook", client.set_task_callback(config))
    wanted = GetTaskPushNotificationConfigParams(id=task["id"], push_notification_config_id="hook")
    await step("get webhook", client.get_task_callback(wanted))
    await step("follow-up", client.send_message(say("jam", task)))
    await step("resubscribe to a waiting task", first_of(client.resubscribe(TaskIdParams(id=task["id"]))))
    await step("cancel", client.cancel_task(TaskIdParams(id=task["id"])))

    task = await step("send without waiting", client.send_message(say("slowly", blocking=False)))
    await asyncio.sleep(0.5)
    await step("resubscribe", client.resubscribe(TaskIdParams(id=task["id"])))

    unknown = {"id": "00000000-0000-4000-8000-000000000000", "contextId": "none"}
    await step("get an unknown task", client.get_task(TaskQueryParams(id=unknown["id"])))
    await step("cancel an unknown task", client.cancel_task(TaskIdParams(id=unknown["id"])))
    await step("message to an unknown task", client.send_message(say("hello", unknown)))
    await step("stream to an unknown task", client.send_message_streaming(say("hello", unknown)))
    return record


async def main():
    async with (
        httpx.AsyncClient(timeout=60, trust_env=False) as http,
        grpc.aio.insecure_channel(GRPC_ADDRESS) as channel,
    ):
        clients = {
            "JSON-RPC": JsonRpcTransport(http, url=URL),
            "REST": RestTransport(http, url=f"{URL}rest"),
            "gRPC": GrpcTransport(channel, None),
        }
        record = {"cards": {path: [(await http.get(URL + path)).json()] for path in CARDS}}
        record |= zip(clients, await asyncio.gather(*map(converse, clients, clients.values())), strict=True)
    print(json.dumps(record))


asyncio.run(main())
