"""Several agents on a2a-sdk 0.3, each under a path of its own. Run by that release's Python; prints its port."""

import socket

import uvicorn
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route


def card(base, transport="JSONRPC"):
    return AgentCard(
        name="agent",
        description="An agent.",
        version="1",
        url=f"https://agent.invalid{base}/",
        preferred_transport=transport,
        capabilities=AgentCapabilities(push_notifications=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[],
    )


def main():
    handler = DefaultRequestHandler(None, InMemoryTaskStore())
    interface = {"url": "https://agent.invalid/disguised/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    disguise = card("/disguised").model_dump(exclude_none=True) | {"supportedInterfaces": [interface]}
    routes = [
        Route("/disguised/.well-known/agent-card.json", lambda request: JSONResponse(disguise)),
        Mount("/disguised", A2AStarletteApplication(card("/disguised"), handler).build()),
        Mount("/rest", A2ARESTFastAPIApplication(card("/rest", "HTTP+JSON"), handler).build()),
        Mount("/grpc", A2AStarletteApplication(card("/grpc", "GRPC"), handler).build()),
        *A2AStarletteApplication(card(""), handler).routes(),
    ]
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="critical")).run([listener])


if __name__ == "__main__":
    main()
