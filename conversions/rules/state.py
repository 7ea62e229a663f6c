"""What we know about one store: its settings, and what it has learned from its database."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from a2a.server.tasks.database_task_store import DatabaseTaskStore
from sqlalchemy import Connection, Table, inspect
from sqlalchemy.orm import Mapper, Session

from a2a_db.conversions.rules.phase import PhaseFollower
from a2a_db.names import Kind

T = TypeVar("T")

# Names of the attributes that we put on a store.
STATE = "_a2a_db_state"
SETTINGS = "_a2a_db_settings"
SENDER = "_a2a_db_has_sender"
FEEDS_SENDER = "_a2a_db_feeds_sender"

# In `StoreState.rows`: the row holds a number that protobuf cannot give back as it is written.
INEXACT = "inexact"
_REMEMBERED_ROWS = 20_000


@dataclass(slots=True)
class Settings:
    follows_phase: bool = False
    enforce_owners: bool = True


# For the SDK's own classes. `install` changes it.
DEFAULTS = Settings()


class StoreState:
    def __init__(self, maker: Any, model: Any, kind: Kind) -> None:
        self.maker, self.model, self.kind = maker, model, kind
        self.mapper: Mapper[Any] = inspect(model).mapper
        self.table: Table = self.mapper.base_mapper.local_table
        self.phase = PhaseFollower(self.table, kind)
        # By task id, the label that a row had when it was last read, or INEXACT.
        self.rows: dict[str, str] = {}
        # What other modules have worked out about this store, each under its own class.
        self._parts: dict[type[Any], Any] = {}

    def part(self, kind: type[T]) -> T:
        found: T = self._parts.get(kind) or self._parts.setdefault(kind, kind())
        return found

    def remember(self, task_id: str, label: str) -> None:
        if len(self.rows) >= _REMEMBERED_ROWS:
            self.rows = dict(list(self.rows.items())[_REMEMBERED_ROWS // 2 :])
        self.rows.pop(task_id, None)
        self.rows[task_id] = label

    def connection(self, session: Session) -> Connection:
        return session.connection(bind_arguments={"mapper": self.mapper})

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run `work(connection, *arguments)` in a transaction of the store's, so with the application's routing."""
        async with self.maker.begin() as session:
            result: T = await session.run_sync(lambda inner: work(self.connection(inner), *arguments))
            return result


def settings_of(store: Any) -> Settings:
    settings: Settings = store.__dict__.get(SETTINGS, DEFAULTS)
    return settings


def state_of(store: Any) -> StoreState:
    """Another session maker or model may lead to another database, so it starts afresh."""
    state: StoreState | None = store.__dict__.get(STATE)
    kind = state.kind if state else Kind.TASKS if isinstance(store, DatabaseTaskStore) else Kind.PUSH
    maker, model = store.async_session_maker, store.task_model if kind is Kind.TASKS else store.config_model
    if state is None or state.maker is not maker or state.model is not model:
        state = store.__dict__[STATE] = StoreState(maker, model, kind)
    return state


def database_store(task_store: Any) -> Any:
    """The database store inside one of the SDK's adapters, or None if the tasks are kept elsewhere."""
    for candidate in (task_store, getattr(task_store, "store", None), getattr(task_store, "as_task_store", None)):
        if isinstance(candidate, DatabaseTaskStore):
            return candidate
    return None
