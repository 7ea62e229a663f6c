"""Where a push config store finds the owner of a config's task: in the tables of this process's task stores."""

from time import monotonic
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from a2a.server.models import TaskModel
from sqlalchemy import ColumnElement, Connection, Table, func, select

from a2a_db.conversions.rules.callers import plain_resolver
from a2a_db.conversions.rules.state import settings_of, state_of
from a2a_db.conversions.rules.tables import can_read
from a2a_db.db.backend import Backend
from a2a_db.owners import ownership

# Seconds after which the task stores, and a table that was not there, are looked at again.
_TERM = 2.0

_task_stores = WeakValueDictionary[int, Any]()
# Replaced when a task store comes, or has made its table.
_generation = [object()]


def introduce(task_store: Any) -> None:
    _task_stores[id(task_store)] = task_store
    _generation[0] = object()


def task_stores_beside(config_store: Any) -> list[Any]:
    """Those on the same database."""
    url = getattr(getattr(config_store, "engine", None), "url", None)
    stores: list[Any] = [reference() for reference in _task_stores.valuerefs()]
    # A store is introduced early in its constructor, perhaps by another thread.
    return [store for store in stores if hasattr(store, "task_model") and store.engine.url == url]


class TaskTables(NamedTuple):
    # The tables in which an owner is named as the config store would name them.
    tables: tuple[Table, ...] = ()
    # Whether some tasks are open to callers under other names. Who reaches those is the request handler's to say.
    shared: bool = False


class Pairing:
    def __init__(self) -> None:
        self.tasks = TaskTables()
        self._readable: set[Table] = set()
        self._generation: object = None
        self._valid_until = 0.0

    @property
    def is_current(self) -> bool:
        return self._generation is _generation[0] and monotonic() < self._valid_until

    def update(self, connection: Connection, config_store: Any) -> TaskTables:
        if not self.is_current:
            generation, resolver, beside = (
                _generation[0],
                plain_resolver(config_store),
                task_stores_beside(config_store),
            )
            alike = [s for s in beside if plain_resolver(s) == resolver and settings_of(s).enforce_owners]
            tables: list[Any] = [state_of(store).table for store in alike] if beside else [TaskModel.__table__]
            readable = tuple(table for table in dict.fromkeys(tables) if self._can_read(connection, table))
            self.tasks = TaskTables(readable, shared=len(alike) < len(beside))
            self._generation, self._valid_until = generation, monotonic() + _TERM
        return self.tasks

    def _can_read(self, connection: Connection, table: Table) -> bool:
        if table not in self._readable and can_read(connection, table, "id", "owner", "protocol_version"):
            self._readable.add(table)
        return table in self._readable


def task_owner(backend: Backend, tables: tuple[Table, ...], task_id: Any, default: Any) -> ColumnElement[Any]:
    """The owner of a task in its exact form: the placeholder if it is unowned, and `default` if it is not there."""
    found = (
        select(ownership.exact_owner(backend, table.c.owner)).where(table.c.id == task_id).correlate(None)
        for table in tables
    )
    return func.coalesce(*(query.scalar_subquery() for query in found), default)
