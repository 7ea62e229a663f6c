"""The one piece of process-wide behaviour: SQLAlchemy listeners that keep the SDK's own stores safe.

- A look-up or delete by id also finds an unowned row. A list never does.
- A save keeps the stored owner, and is refused on another caller's row.
- An update writes the whole row, so that two writers cannot leave half a row in each format.

They act only in a session that one of the SDK's stores opened, and only on the SDK's models.
"""

from collections.abc import Iterator
from functools import cache
from types import FrameType
from typing import Any

from a2a.server.models import PushNotificationConfigMixin, TaskMixin
from a2a.utils.errors import TaskNotFoundError
from greenlet import getcurrent
from sqlalchemy import BinaryExpression, BindParameter, String, bindparam, delete, event, inspect, literal, select
from sqlalchemy.orm import Mapper, ORMExecuteState, Session, load_only
from sqlalchemy.orm.attributes import flag_modified, set_committed_value
from sqlalchemy.sql import operators, visitors

from a2a_db.db.backend import Backend
from a2a_db.db.registry import backend_for
from a2a_db.errors import A2ADBError
from a2a_db.owners import ownership

_MODELS = (TaskMixin, PushNotificationConfigMixin)
_STORE_MODULES = {
    "a2a.server.tasks.database_task_store",
    "a2a.server.tasks.database_push_notification_config_store",
    "a2a.server.cluster.database_task_store",
}
_STORE_SESSION = "a2a_db.store_session"
_CONTENT = {"last_updated", "status", "artifacts", "history", "task_metadata", "config_data", "protocol_version"}


@event.listens_for(Session, "do_orm_execute")
def _apply_visibility(state: ORMExecuteState) -> Any:
    session = state.session
    first = _STORE_SESSION not in session.info
    # Nothing but the caller tells a store's session from the application's.
    caller = _store_frame() if first else None
    if first and caller is None:
        return None
    session.info[_STORE_SESSION] = True
    if (mapper := state.bind_mapper) and not issubclass(mapper.class_, _MODELS):
        return None
    # The load by primary key that starts a save has parameters, and so has a statement of ours.
    if state.parameters:
        if caller and mapper and state.is_select and "pk_1" in state.parameters:
            _require_own_table(caller.f_locals.get("self"), mapper.class_)
            return session.execute(_owner_by_key(mapper), state.parameters)
        return None
    statement: Any = state.statement
    compared = _compared_columns(statement)
    backend = backend_for(session.get_bind().dialect)
    # A list runs its count first, so a later look-up by id resolves a page token: that one stays narrow.
    by_id = first and "owner" in compared and ("id" in compared or "task_id" in compared)
    if by_id and mapper and (state.is_delete or (state.is_select and len(statement.column_descriptions) == 1)):
        name = ownership.stored_name(compared.pop("owner"))
        return session.execute(_by_id(backend, mapper, state.is_delete, *compared), {**compared, "caller": name})

    def replace(element: Any, **_: Any) -> Any:
        if _equality(element) == "owner" and "protocol_version" in element.left.table.c:
            return ownership.owned_by(
                backend, element.left, literal(ownership.stored_name(element.right.value), String)
            )
        return None

    state.statement = visitors.replacement_traverse(statement, {}, replace)
    return None


def _store_frame() -> FrameType | None:
    """The frame of the SDK store that is calling, if one is."""
    parent = getcurrent().parent
    frame = parent.gr_frame if parent else None
    while frame is not None and frame.f_globals.get("__name__") not in _STORE_MODULES:
        frame = frame.f_back
    return frame


def _equality(element: Any) -> str | None:
    """The column's name, if `element` is `column = value`."""
    if isinstance(element, BinaryExpression) and element.operator is operators.eq:
        return getattr(element.left, "name", None) if isinstance(element.right, BindParameter) else None
    return None


def _compared_columns(statement: Any) -> dict[str, Any]:
    """The values in a WHERE clause of the form `a = ? AND b = ?`, and nothing for any other."""
    terms = list(_terms(getattr(statement, "whereclause", None)))
    names = [_equality(term) for term in terms]
    return {name: term.right.value for name, term in zip(names, terms, strict=True) if name} if all(names) else {}


def _terms(clause: Any) -> Iterator[Any]:
    if getattr(clause, "operator", None) is operators.and_:
        for term in clause.clauses:
            yield from _terms(term)
    else:
        yield clause


@cache
def _by_id(backend: Backend, mapper: Mapper[Any], deletes: bool, *keys: str) -> Any:
    statement: Any = delete(mapper.local_table) if deletes else select(mapper)  # type: ignore[arg-type]
    reachable = ownership.reachable_by(backend, mapper.c.owner, bindparam("caller", type_=String))
    return statement.where(*(mapper.c[key] == bindparam(key) for key in keys), reachable)


@cache
def _owner_by_key(mapper: Mapper[Any]) -> Any:
    """A save replaces the content, so it need not fetch it."""
    key = (column == bindparam(f"pk_{number}") for number, column in enumerate(mapper.primary_key, 1))
    return select(mapper).options(load_only(mapper.class_.owner)).where(*key)


@event.listens_for(Session, "before_flush")
def _guard_saves(session: Session, *_: Any) -> None:
    if _STORE_SESSION not in session.info:
        return
    for row in (*session.new, *session.dirty):
        if not isinstance(row, _MODELS):
            continue
        state: Any = inspect(row)
        name = ownership.stored_name(row.owner)
        if state.pending:
            row.owner = name
            continue
        history = state.attrs.owner.history
        stored = (history.deleted or history.unchanged or [None])[0]
        if not ownership.may_reach(stored, name):
            raise TaskNotFoundError
        set_committed_value(row, "owner", stored)
        for column in _CONTENT.intersection(state.dict):
            flag_modified(row, column)


def _require_own_table(store: Any, model: Any) -> None:
    expected = getattr(store, "task_model", None) or getattr(store, "config_model", model)
    if expected.__tablename__ != model.__tablename__:
        raise A2ADBError(
            f"This SDK release would save to {model.__tablename__!r}, not to the store's table. Pass the store "
            f"functools.partial(<the writer function>, table_name={expected.__tablename__!r})."
        )
