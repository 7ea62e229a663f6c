"""The a2a-sdk 1.x client, with results as plain values. It speaks the newest protocol that a card offers."""

import asyncio

from a2a.client import ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_message_text, new_text_message
from a2a.types import (
    CancelTaskRequest,
    GetTaskPushNotificationConfigRequest,
    GetTaskRequest,
    ListTasksRequest,
    Role,
    SendMessageRequest,
    TaskPushNotificationConfig,
    TaskState,
)
from requests_loop import serve


def state(status):
    return TaskState.Name(status.state).removeprefix("TASK_STATE_").lower()


async def connect(url, http, stream):
    return await create_client(url, ClientConfig(httpx_client=http, streaming=stream))


async def send(client, text, task_id, context_id):
    message = new_text_message(text, task_id=task_id, context_id=context_id, role=Role.ROLE_USER)
    event = [event async for event in client.send_message(SendMessageRequest(message=message))][-1]
    if event.HasField("task"):
        return {"id": event.task.id, "context_id": event.task.context_id, "state": state(event.task.status)}
    update = event.status_update
    return {"id": update.task_id, "context_id": update.context_id, "state": state(update.status)}


async def get(client, task_id):
    task = await client.get_task(GetTaskRequest(id=task_id))
    messages = [*task.history, *([task.status.message] if task.status.HasField("message") else [])]
    return {
        "state": state(task.status),
        "messages": [get_message_text(message) for message in messages],
        "artifacts": [get_artifact_text(artifact) for artifact in task.artifacts],
    }


async def cancel(client, task_id):
    return state((await client.cancel_task(CancelTaskRequest(id=task_id))).status)


async def set_config(client, task_id, config):
    await client.create_task_push_notification_config(TaskPushNotificationConfig(task_id=task_id, **config))


async def get_config(client, task_id, config_id):
    request = GetTaskPushNotificationConfigRequest(task_id=task_id, id=config_id)
    config = await client.get_task_push_notification_config(request)
    return {"id": config.id, "url": config.url, "token": config.token}


async def list_tasks(client):
    ids, token = [], ""
    while True:
        page = await client.list_tasks(ListTasksRequest(page_size=3, page_token=token))
        ids += [task.id for task in page.tasks]
        if not (token := page.next_page_token):
            return ids


OPERATIONS = (send, get, cancel, set_config, get_config, list_tasks)
asyncio.run(serve(connect, {call.__name__: call for call in OPERATIONS}))
