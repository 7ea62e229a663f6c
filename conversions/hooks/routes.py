"""The SDK's transports."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from a2a_db.conversions.hooks.wrapping import Wrapping
from a2a_db.conversions.rules.callers import VERSION_KEY
from a2a_db.formats import V10

_CARD, _OLD_CARD = "/.well-known/agent-card.json", "/.well-known/agent.json"

# gRPC is optional.
with suppress(ImportError):
    from a2a.server.request_handlers.grpc_handler import GrpcHandler

    _grpc = Wrapping(GrpcHandler)

    @_grpc
    def _build_call_context(self: Any, *arguments: Any, **options: Any) -> Any:
        """A gRPC request has no headers in its context. Its version is that of the service which it called."""
        context = _grpc._build_call_context(self, *arguments, **options)
        context.state[VERSION_KEY] = V10
        return context


def serve_the_old_card_path() -> None:
    """Have the card routes that a framework builds from now on answer at 0.3's second path too."""
    try:
        from a2a.server import routes
    except ImportError:
        # Without the SDK's extras for them, there are no routes.
        return
    if not hasattr(routes.create_agent_card_routes, "__wrapped__"):
        routes.create_agent_card_routes = _with_old_path(routes.create_agent_card_routes)


def _with_old_path(create: Callable[..., list[Any]]) -> Any:
    @wraps(create)
    def create_agent_card_routes(*arguments: Any, **options: Any) -> list[Any]:
        routes = create(*arguments, **options)
        return routes + [
            type(route)(route.path.removesuffix(_CARD) + _OLD_CARD, route.endpoint, methods=["GET"])
            for route in routes
            if route.path.endswith(_CARD)
        ]

    return create_agent_card_routes
