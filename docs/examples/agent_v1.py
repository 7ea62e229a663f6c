"""The agent of agent_v03.py on a2a-sdk 1.x. STORES picks one of the four set-ups below.

STORES=rolling DATABASE_URL=sqlite+aiosqlite:///agent.db uvicorn agent_v1:app
"""

import asyncio
import os
from contextlib import asynccontextmanager

import grpc
import httpx
from a2a.compat.v0_3 import a2a_v0_3_pb2_grpc
from a2a.compat.v0_3.grpc_handler import CompatGrpcHandler
from a2a.helpers import get_message_text, new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import (
    BasePushNotificationSender,
    DatabasePushNotificationConfigStore,
    DatabaseTaskStore,
    TaskUpdater,
)
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Role, TaskState, a2a_pb2_grpc
from login import MIDDLEWARE
from sqlalchemy.ext.asyncio import create_async_engine
from starlette.applications import Starlette

from a2a_db.conversions import (
    RollingPushNotificationConfigStore,
    RollingPushNotificationSender,
    RollingTaskStore,
    core_to_compat_push_notification_config_model,
    core_to_compat_task_model,
    install,
    push_notification_config_model_to_core,
    task_model_to_core,
)

URL = os.environ.get("AGENT_URL", "http://127.0.0.1:8000/")
GRPC_ADDRESS = os.environ.get("GRPC_ADDRESS", "127.0.0.1:50051")
KEY = os.environ.get("A2A_DB_ENCRYPTION_KEY")
# A client that is offered 1.0 uses it, so this is "1.0,0.3.0" only once no 0.3 instance shares the URL.
PROTOCOLS = os.environ.get("PROTOCOLS", "0.3.0").split(",")


class ShoppingList(AgentExecutor):
    async def execute(self, context, event_queue):
        task = context.current_task
        if task is None:
            task = new_task_from_user_message(context.message)
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        await updater.start_work()

        text = context.get_user_input()
        if text == "slowly":
            await asyncio.sleep(2)  # Stands for a call to a model.
        if text == "done":
            said = [get_message_text(message) for message in task.history if message.role == Role.ROLE_USER]
            items = "\n".join(item for item in said if item != "done")
            await updater.add_artifact([new_text_part(items)], name="list")
            await updater.complete()
        else:
            question = updater.new_agent_message([new_text_part(f"Added {text}. What else?")])
            await updater.update_status(TaskState.TASK_STATE_INPUT_REQUIRED, question)

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def rolling_stores(engine):
    """Every step: the write format follows the phase that a2a-db records."""
    task_store = RollingTaskStore(engine)
    config_store = RollingPushNotificationConfigStore(engine, encryption_key=KEY)
    return task_store, config_store


def compat_stores(engine):
    """Step 2 with the SDK's stores: read both formats, write 0.3."""
    task_store = DatabaseTaskStore(
        engine,
        core_to_model_conversion=core_to_compat_task_model,
        model_to_core_conversion=task_model_to_core,
    )
    config_store = DatabasePushNotificationConfigStore(
        engine,
        encryption_key=KEY,
        core_to_model_conversion=core_to_compat_push_notification_config_model,
        model_to_core_conversion=push_notification_config_model_to_core,
    )
    return task_store, config_store


def native_stores(engine):
    """Step 3 with the SDK's stores: read both formats, write 1.0."""
    task_store = DatabaseTaskStore(engine, model_to_core_conversion=task_model_to_core)
    config_store = DatabasePushNotificationConfigStore(
        engine,
        encryption_key=KEY,
        model_to_core_conversion=push_notification_config_model_to_core,
    )
    return task_store, config_store


def framework_stores(engine):
    """Every step, where a framework builds the SDK's own stores and sender."""
    install()
    return DatabaseTaskStore(engine), DatabasePushNotificationConfigStore(engine, encryption_key=KEY)


card = AgentCard(
    name="Shopping list",
    description="Keeps a shopping list.",
    version="1",
    supported_interfaces=[
        AgentInterface(url=url, protocol_binding=binding, protocol_version=version)
        for version in PROTOCOLS
        for binding, url in (("JSONRPC", URL), ("HTTP+JSON", f"{URL}rest"), ("GRPC", GRPC_ADDRESS))
    ],
    capabilities=AgentCapabilities(streaming=True, push_notifications=True),
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[AgentSkill(id="list", name="List", description="Adds items to a list.", tags=["shopping"])],
)

STORES = {"rolling": rolling_stores, "compat": compat_stores, "native": native_stores, "framework": framework_stores}
engine = create_async_engine(os.environ["DATABASE_URL"])
set_up = STORES[os.environ.get("STORES", "rolling")]
task_store, config_store = set_up(engine)

webhooks = httpx.AsyncClient()
if set_up is framework_stores:
    sender = BasePushNotificationSender(webhooks, config_store)
else:
    sender = RollingPushNotificationSender(webhooks, config_store, task_store)
handler = DefaultRequestHandler(
    agent_executor=ShoppingList(),
    task_store=task_store,
    agent_card=card,
    push_config_store=config_store,
    push_sender=sender,
)


@asynccontextmanager
async def lifespan(app):
    server = grpc.aio.server()
    a2a_v0_3_pb2_grpc.add_A2AServiceServicer_to_server(CompatGrpcHandler(handler), server)
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), server)
    server.add_insecure_port(GRPC_ADDRESS)
    await server.start()
    yield
    await server.stop(grace=5)
    await handler.aclose()
    await webhooks.aclose()
    await engine.dispose()


routes = [
    *create_agent_card_routes(card),
    *create_agent_card_routes(card, card_url="/.well-known/agent.json"),
    *create_agent_card_routes(card, card_url="/rest/.well-known/agent-card.json"),
    *create_jsonrpc_routes(handler, rpc_url="/", enable_v0_3_compat=True),
    *create_rest_routes(handler, path_prefix="/rest", enable_v0_3_compat=True),
]
app = Starlette(routes=routes, middleware=MIDDLEWARE, lifespan=lifespan)
