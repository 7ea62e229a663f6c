"""The SDK's own request handler over our stores, at moments that a fleet seldom reaches."""

import uuid
from contextlib import closing

import httpx
import pytest
from a2a.compat.v0_3 import types as v03
from a2a.compat.v0_3.request_handler import RequestHandler03
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import TaskUpdater
from a2a.types.a2a_pb2 import AgentCard, CancelTaskRequest, Task
from a2a.utils.errors import TaskNotCancelableError

from a2a_db import conversions as ours
from tests.conversions import agents
from tests.conversions.agents import ALICE, caller, new_task
from tests.fleet.webhooks import Webhooks

pytestmark = pytest.mark.engines("sqlite")


class NeverFinishing(AgentExecutor):
    async def execute(self, context, event_queue):
        status = {"state": "TASK_STATE_SUBMITTED"}
        await event_queue.enqueue_event(Task(id=context.task_id, context_id=context.context_id, status=status))
        await TaskUpdater(event_queue, context.task_id, context.context_id).start_work()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


async def test_a_task_that_finishes_while_it_is_being_canceled_is_not_cancelable(expanded):
    other, finished = agents.rolling(expanded.engine()), new_task(state="TASK_STATE_COMPLETED")
    await other.tasks.save(new_task(), ALICE)

    class Overtaken(ours.RollingTaskStore):
        async def save(self, task, context):
            await other.tasks.save(finished, ALICE)
            await super().save(task, context)

    handler = DefaultRequestHandler(NeverFinishing(), Overtaken(expanded.engine()), AgentCard())
    with pytest.raises(TaskNotCancelableError):
        await handler.on_cancel_task(CancelTaskRequest(id="task"), ALICE)
    assert await other.tasks.get("task", ALICE) == finished


async def test_a_waiting_clients_webhook_hears_once_even_if_the_turn_leaves_the_task_working(expanded):
    agent, token = agents.rolling(expanded.engine()), uuid.uuid4().hex
    async with httpx.AsyncClient(trust_env=False) as client:
        sender = ours.RollingPushNotificationSender(client, agent.configs, agent.tasks)
        handler = DefaultRequestHandler(
            NeverFinishing(), agent.tasks, AgentCard(), push_config_store=agent.configs, push_sender=sender
        )
        with closing(Webhooks()) as webhooks:
            params = {
                "message": {"messageId": "m", "role": "user", "parts": [{"kind": "text", "text": "hello"}]},
                "configuration": {"pushNotificationConfig": {"url": webhooks.url, "token": token}},
            }
            await RequestHandler03(handler).on_message_send(
                v03.SendMessageRequest(id=1, params=params), caller("alice")
            )
        await handler.aclose()
    assert [body["status"]["state"] for body in webhooks.received[token]] == ["working"]
