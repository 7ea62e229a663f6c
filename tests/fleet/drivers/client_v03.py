"""The a2a-sdk 0.3 client, with results as plain values."""

import asyncio
import uuid

from a2a.client import ClientConfig, ClientFactory
from a2a.types import (
    GetTaskPushNotificationConfigParams,
    Message,
    Part,
    PushNotificationConfig,
    Role,
    TaskIdParams,
    TaskPushNotificationConfig,
    TaskQueryParams,
    TextPart,
)
from a2a.utils import get_artifact_text, get_message_text
from requests_loop import serve


async def connect(url, http, stream):
    return await ClientFactory.connect(url, ClientConfig(httpx_client=http, streaming=stream))


async def send(client, text, task_id, context_id):
    message = Message(
        message_id=str(uuid.uuid4()),
        role=Role.user,
        parts=[Part(root=TextPart(text=text))],
        task_id=task_id,
        context_id=context_id,
    )
    task, _ = [event async for event in client.send_message(message)][-1]
    return {"id": task.id, "context_id": task.context_id, "state": task.status.state.name}


async def get(client, task_id):
    task = await client.get_task(TaskQueryParams(id=task_id))
    messages = [*task.history, *filter(None, [task.status.message])]
    return {
        "state": task.status.state.name,
        "messages": [get_message_text(message) for message in messages],
        "artifacts": [get_artifact_text(artifact) for artifact in task.artifacts or []],
    }


async def cancel(client, task_id):
    return (await client.cancel_task(TaskIdParams(id=task_id))).status.state.name


async def set_config(client, task_id, config):
    await client.set_task_callback(
        TaskPushNotificationConfig(task_id=task_id, push_notification_config=PushNotificationConfig(**config))
    )


async def get_config(client, task_id, config_id):
    request = GetTaskPushNotificationConfigParams(id=task_id, push_notification_config_id=config_id)
    config = (await client.get_task_callback(request)).push_notification_config
    return {"id": config.id, "url": config.url, "token": config.token}


asyncio.run(serve(connect, {call.__name__: call for call in (send, get, cancel, set_config, get_config)}))
