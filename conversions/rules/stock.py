"""Whether a store's set-up is stock, so that going around the ORM cannot be told from going through it.

Each test lists what is known to be safe. They are asked on every call, since a set-up can change at any time, so the
slow ones keep their answer until what they looked at has changed.
"""

from collections.abc import Iterable
from importlib.metadata import version
from operator import attrgetter
from types import FunctionType
from typing import Any

import sqlalchemy
from a2a.server import models
from sqlalchemy import JSON, Connection, DateTime, Engine, LargeBinary, String, pool
from sqlalchemy.event import registry
from sqlalchemy.ext.asyncio import AsyncEngine, AsyncSession, async_sessionmaker
from sqlalchemy.orm import Session

from a2a_db.conversions.drivers import DRIVERS
from a2a_db.conversions.rules.state import FEEDS_SENDER, SENDER, SETTINGS, STATE, StoreState

SDK_RELEASES = (
    *("1.0.0", "1.0.1", "1.0.2", "1.0.3", "1.1.0", "1.1.1", "1.1.2", "1.1.3", "1.1.4", "1.1.5"),
    *("1.2.0", "1.2.1", "1.2.2", "1.2.3", "1.3.0", "1.4.1"),
)
SDK_IS_TESTED = version("a2a-sdk") in SDK_RELEASES
_IS_TESTED = SDK_IS_TESTED and sqlalchemy.__version__.startswith(("2.0.", "2.1."))

_POOLS = (pool.AsyncAdaptedQueuePool, pool.NullPool, pool.StaticPool)
_STORE_ATTRIBUTES = {
    *("engine", "async_session_maker", "create_table", "_initialized", "owner_resolver", "_fernet"),
    *("task_model", "config_model", "core_to_model_conversion", "model_to_core_conversion"),
    *(STATE, SETTINGS, SENDER, FEEDS_SENDER),
}
_COLUMN_TYPES = {
    **dict.fromkeys(("id", "context_id", "kind", "owner", "protocol_version", "task_id", "config_id"), String),
    **dict.fromkeys(("status", "artifacts", "history", "metadata"), JSON),
    "last_updated": DateTime,
    "config_data": LargeBinary,
}
_column_traits = attrgetter("name", "type", "onupdate")


class _Verdicts:
    """The answers that are slow to find, each with what it was found for."""

    def __init__(self) -> None:
        self.listeners: object = None
        self.quiet_route = self.quiet_model = False
        self.columns: object = None
        self.stock_columns = False


def route_is_stock(store: Any, state: StoreState) -> bool:
    """Whether every session leads to the same tables, with nothing of the application's on the way."""
    maker, engine = state.maker, store.engine
    if not (
        type(maker) is async_sessionmaker
        and maker.class_ is AsyncSession
        and maker.kw == {"bind": engine, "autoflush": True, "expire_on_commit": False}
        and len(vars(maker)) == 2
        and type(engine) is AsyncEngine
        and AsyncSession.sync_session_class is Session
    ):
        return False
    engine = engine.sync_engine
    return (
        type(engine) is Engine
        and not (engine._has_events or engine.dialect._has_events or engine._execution_options)
        and _listeners(store, state).quiet_route
        and all(map(_is_unchanged, (async_sessionmaker, AsyncSession, Session, Connection)))
    )


def is_stock(store: Any, state: StoreState) -> bool:
    if not (_IS_TESTED and vars(store).keys() <= _STORE_ATTRIBUTES and route_is_stock(store, state)):
        return False
    dialect, verdicts = store.engine.sync_engine.dialect, state.part(_Verdicts)
    columns = (state.table.schema, *map(_column_traits, state.table.columns))
    if columns != verdicts.columns:
        verdicts.columns, verdicts.stock_columns = columns, _is_the_sdks_model(state)
    return (
        dialect.driver in DRIVERS
        and not (dialect._json_serializer or dialect._json_deserializer or dialect._on_connect_isolation_level)
        # The application would miss our statements in SQLAlchemy's log.
        and not store.engine.sync_engine._should_log_info()
        and verdicts.quiet_model
        and verdicts.stock_columns
        # The last three are the SDK's interface, ABC and object.
        and all(map(_is_unchanged, type(store).__mro__[:-3]))
    )


def _is_the_sdks_model(state: StoreState) -> bool:
    return (
        state.model is state.mapper.class_
        and state.model.__module__ == models.__name__
        and state.model.__bases__[1:] == (models.Base,)
        and state.table.schema is None
        and all(
            type(column.type) is _COLUMN_TYPES.get(column.name)
            and not (column.onupdate or getattr(column.type, "none_as_null", False))
            for column in state.table.columns
        )
    )


def _listeners(store: Any, state: StoreState) -> _Verdicts:
    verdicts, connections = state.part(_Verdicts), store.engine.sync_engine.pool
    # SQLAlchemy keeps every listener of the process here, in the order in which they were added.
    everywhere = registry._key_to_collection
    try:
        listeners = (connections, len(everywhere), next(reversed(everywhere)))
    except RuntimeError:
        # Another thread is adding one.
        listeners = None
    if listeners is None or listeners != verdicts.listeners:
        # A pool that makes a connection for every call could send each to another place.
        on_pool = ("checkout", "checkin", "reset", *["connect"] * (type(connections) is pool.NullPool))
        verdicts.quiet_route = (
            type(connections) in _POOLS
            and (type(connections) is not pool.StaticPool or store.engine.dialect.name == "sqlite")
            and all(_from((getattr(connections.dispatch, name),), "sqlalchemy.") for name in on_pool)
            and _from(_events(Session()), "a2a_db.")
        )
        manager = state.mapper.class_manager
        targets: list[Any] = [state.mapper, manager, *manager.values()]
        verdicts.quiet_model = all(_from(_events(target), "a2a_db.", "sqlalchemy.orm.mapper") for target in targets)
        verdicts.listeners = listeners
    return verdicts


def _events(target: Any) -> Any:
    return target.dispatch._event_descriptors


def _from(events: Iterable[Iterable[Any]], *modules: str) -> bool:
    return all(_home(listener).startswith(modules) for listeners in events for listener in list(listeners))


_classes: dict[type[Any], tuple[dict[str, Any], bool]] = {}


def _is_unchanged(kind: type[Any]) -> bool:
    """Whether every method of a class comes from the SDK, SQLAlchemy or us."""
    seen = _classes.get(kind)
    if seen is None or seen[0] != kind.__dict__:
        if not kind.__module__.startswith(_HOMES):
            return False
        members = dict(kind.__dict__)
        seen = _classes[kind] = members, all(map(_is_original, members.values()))
    return seen[1]


_HOMES = ("a2a.", "a2a_db.", "sqlalchemy.")


def _is_original(member: Any) -> bool:
    if type(member) in (staticmethod, classmethod):
        member = member.__func__
    if not callable(member) or isinstance(member, type):
        return True
    if not _home(member).startswith((*_HOMES, "contextlib")):
        return False
    return _is_original(getattr(member, "__wrapped__", None))


def _home(function: Any) -> str:
    """The module in which a function was written. Unlike `__module__`, a wrapper does not copy it."""
    return str(function.__globals__.get("__name__")) if type(function) is FunctionType else ""
