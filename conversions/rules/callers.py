"""Who is calling, as a store's `owner_resolver` names them.

The name that a store hands out is a `Claim`: a string that knows its store. The rules find it again in a statement or
a row, in whichever session that is, and touch nothing that does not hold one.
"""

from contextvars import ContextVar
from typing import Any, NamedTuple

from a2a.server.context import ServerCallContext

from a2a_db.errors import A2ADBError
from a2a_db.formats import V03, V10
from a2a_db.owners import ownership

# Stands for the agent itself, which reads a task for its webhooks whoever owns it.
THE_AGENT = ServerCallContext()
# The key in a call context's state under which a transport without headers notes the request's version.
VERSION_KEY = "a2a_db.version"


class Origin(NamedTuple):
    store: Any
    context: ServerCallContext | None
    # The task that is being saved.
    task: Any = None


class Claim(str):
    __slots__ = ("origin",)
    origin: Origin

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


# The save that is under way, for a row whose owner the application has replaced with a string of its own.
saving = ContextVar[Origin | None]("a2a_db.saving", default=None)


def marked(text: str, origin: Origin) -> Claim:
    result = Claim(text)
    result.origin = origin
    return result


def claim(name: Any, origin: Origin) -> Claim:
    """The name as it is stored."""
    if type(name) is Claim:
        return marked(name, origin if origin.context else origin._replace(context=name.origin.context))
    if not isinstance(name, str | int):
        resolver = plain_resolver(origin.store)
        raise A2ADBError(
            f"The owner_resolver {getattr(resolver, '__qualname__', type(resolver).__name__)} returned "
            f"{'None' if name is None else 'a ' + type(name).__name__}. It must return the caller's name, "
            "or '' for an anonymous caller."
        )
    # str() of an enum's member would be its name, where a driver stores its value.
    return marked(ownership.stored_name(str.__str__(name) if isinstance(name, str) else str(name)), origin)


class Resolver:
    """What a store's `owner_resolver` attribute gives: the application's resolver, with its result claimed."""

    __slots__ = ("__wrapped__", "_store")

    def __init__(self, store: Any, resolver: Any) -> None:
        self._store, self.__wrapped__ = store, unwrapped(resolver)

    def __call__(self, context: ServerCallContext) -> Claim:
        return claim("" if context is THE_AGENT else self.__wrapped__(context), Origin(self._store, context))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == unwrapped(other))

    def __hash__(self) -> int:
        return hash(self.__wrapped__)


def unwrapped(resolver: Any) -> Any:
    return resolver.__wrapped__ if type(resolver) is Resolver else resolver


def plain_resolver(store: Any) -> Any:
    return unwrapped(store.owner_resolver)


def protocol_version(context: ServerCallContext | None) -> str:
    """The version of A2A that a request speaks. One that names none speaks 0.3."""
    state = context.state if context else {}
    headers = state.get("headers") or {}
    named = state.get(VERSION_KEY) or headers.get("a2a-version") or headers.get("A2A-Version") or V03
    return V03 if str(named).strip().startswith("0.") else V10


def registered_version(owner: str) -> str:
    """The version of the request in which `owner` was resolved."""
    return protocol_version(owner.origin.context if type(owner) is Claim else None)
