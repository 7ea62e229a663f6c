"""A shopping-list agent on a2a-sdk 0.3.26: each message adds an item, and "done" returns the list.

DATABASE_URL=sqlite+aiosqlite:///agent.db uvicorn agent_v03:app
"""

import asyncio
import os
from contextlib import asynccontextmanager

import grpc
import httpx
from a2a.grpc.a2a_pb2_grpc import add_A2AServiceServicer_to_server
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.tasks import (
    BasePushNotificationSender,
    DatabasePushNotificationConfigStore,
    DatabaseTaskStore,
    TaskUpdater,
)
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part, Role, TaskState, TextPart
from a2a.utils import get_message_text, new_task
from login import MIDDLEWARE
from sqlalchemy.ext.asyncio import create_async_engine

URL = os.environ.get("AGENT_URL", "http://127.0.0.1:8000/")
GRPC_ADDRESS = os.environ.get("GRPC_ADDRESS", "127.0.0.1:50051")
KEY = os.environ.get("A2A_DB_ENCRYPTION_KEY")


class ShoppingList(AgentExecutor):
    async def execute(self, context, event_queue):
        task = context.current_task or new_task(context.message)
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        await updater.start_work()

        text = context.get_user_input()
        if text == "slowly":
            await asyncio.sleep(2)  # Stands for a call to a model.
        if text == "done":
            said = [get_message_text(message) for message in task.history if message.role == Role.user]
            items = "\n".join(item for item in said if item != "done")
            await updater.add_artifact([Part(root=TextPart(text=items))], name="list")
            await updater.complete()
        else:
            question = updater.new_agent_message([Part(root=TextPart(text=f"Added {text}. What else?"))])
            await updater.update_status(TaskState.input_required, question, final=True)

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


card = AgentCard(
    name="Shopping list",
    description="Keeps a shopping list.",
    version="1",
    url=URL,
    preferred_transport="JSONRPC",
    additional_interfaces=[
        AgentInterface(url=f"{URL}rest", transport="HTTP+JSON"),
        AgentInterface(url=GRPC_ADDRESS, transport="GRPC"),
    ],
    capabilities=AgentCapabilities(streaming=True, push_notifications=True),
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[AgentSkill(id="list", name="List", description="Adds items to a list.", tags=["shopping"])],
)

engine = create_async_engine(os.environ["DATABASE_URL"])
task_store = DatabaseTaskStore(engine)
config_store = DatabasePushNotificationConfigStore(engine, encryption_key=KEY)

webhooks = httpx.AsyncClient()
handler = DefaultRequestHandler(
    agent_executor=ShoppingList(),
    task_store=task_store,
    push_config_store=config_store,
    push_sender=BasePushNotificationSender(webhooks, config_store),
)


@asynccontextmanager
async def lifespan(app):
    # Left to the first requests, several of them would race to create the tables.
    await task_store.initialize()
    await config_store.initialize()
    server = grpc.aio.server()
    add_A2AServiceServicer_to_server(GrpcHandler(card, handler), server)
    server.add_insecure_port(GRPC_ADDRESS)
    await server.start()
    yield
    await server.stop(grace=5)
    await webhooks.aclose()
    await engine.dispose()


app = A2AStarletteApplication(card, handler).build(middleware=MIDDLEWARE, lifespan=lifespan)
app.mount("/rest", A2ARESTFastAPIApplication(card, handler).build())
