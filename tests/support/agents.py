"""Real agents on loopback for the gates to ask: 1.x in this process, and 0.3 in another."""

import asyncio
import socket
import subprocess
from contextlib import AsyncExitStack, nullcontext
from pathlib import Path

import pytest
import uvicorn
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from starlette.applications import Starlette

from tests.support import sdk
from tests.support.commands import child_environment

CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")


def new_agent(
    store=None,
    *,
    versions=("0.3",),
    transports=("JSONRPC",),
    path="/",
    card_paths=CARD_PATHS,
    compat=True,
    capabilities=None,
    middleware=(),
):
    card = AgentCard(
        name="agent",
        description="An agent.",
        version="2",
        supported_interfaces=[
            AgentInterface(url=f"https://agent.invalid{path}", protocol_binding=transport, protocol_version=version)
            for transport in transports
            for version in versions
        ],
        capabilities=AgentCapabilities(**{"push_notifications": True} if capabilities is None else capabilities),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
    )
    handler = DefaultRequestHandler(None, store or InMemoryTaskStore(), card)
    routes = [route for each in card_paths for route in create_agent_card_routes(card, card_url=each)]
    if "JSONRPC" in transports:
        routes += create_jsonrpc_routes(handler, path, enable_v0_3_compat=compat)
    if "HTTP+JSON" in transports:
        routes += create_rest_routes(handler, enable_v0_3_compat=compat, path_prefix=path.rstrip("/"))
    return Starlette(routes=routes, middleware=middleware)


@pytest.fixture
async def serve():
    """`await serve(app)` returns `address:port`."""

    async def start(app, address="127.0.0.1", port=0, **tls):
        listener = stack.enter_context(socket.create_server((address, port)))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", **tls))
        server.capture_signals = nullcontext
        serving = asyncio.create_task(server.serve([listener]))
        stack.push_async_callback(asyncio.wait_for, serving, None)
        stack.callback(setattr, server, "should_exit", True)
        return f"{address}:{listener.getsockname()[1]}"

    async with AsyncExitStack() as stack:
        yield start


@pytest.fixture(scope="session")
def old_agents():
    """The `address:port` of tests/support/old_agents.py."""
    command = [sdk.sdk_python(sdk.OLD), Path(__file__).with_name("old_agents.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=child_environment()) as process:
        yield f"127.0.0.1:{int(process.stdout.readline())}"
        process.terminate()
