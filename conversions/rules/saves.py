"""What a save may change. This runs when the session flushes, so it holds for a store's rows in any session.

- A task keeps its stored owner, and another caller's is not found. A push config belongs to who last set it.
- A row is written in the phase's format.
- A task keeps its exact numbers, and a cancel keeps what other instances have stored.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from a2a.utils.errors import TaskNotFoundError
from sqlalchemy import Connection, event, inspect, null, select, update
from sqlalchemy.orm import InstanceState, LoaderCallableStatus, Session
from sqlalchemy.orm.attributes import set_committed_value

from a2a_db.conversions.mapping import columns
from a2a_db.conversions.mapping.columns import CONTENT
from a2a_db.conversions.rules import callers, stock, whole_rows
from a2a_db.conversions.rules.callers import Claim, Origin
from a2a_db.conversions.rules.pairing import Pairing, task_owner
from a2a_db.conversions.rules.state import INEXACT, StoreState, settings_of, state_of
from a2a_db.db.registry import backend_for
from a2a_db.errors import A2ADBError
from a2a_db.formats import V03, V10, cancels, numbers, tasks
from a2a_db.formats.reading import Reading
from a2a_db.names import Kind
from a2a_db.owners import ownership

# The key in a call context's state for a 0.3 message, as JSON, that has numbers which protobuf does not keep.
SENT_KEY = "a2a_db.sent"

Stored = dict[str, Any]


@event.listens_for(Session, "before_flush", insert=True)
def _apply_rules(session: Session, *_: Any) -> None:
    under_way = callers.saving.get()
    for row in (*session.new, *session.dirty):
        owner = row.__dict__.get("owner")
        origin = under_way or (owner.origin if type(owner) is Claim else None)
        if origin is None or not isinstance(row, (state := state_of(origin.store)).mapper.class_):
            continue
        tracked: InstanceState[Any] = inspect(row)
        if type(owner) is Claim:
            row.__dict__["owner"] = owner = str(owner)
        # A save sets every column. An application that sets only some, such as the owner, means just that.
        if tracked.pending or "protocol_version" in tracked.committed_state:
            (_save_task if state.kind is Kind.TASKS else _save_config)(session, row, owner, origin, state)
            whole_rows.request(tracked)


def _save_task(session: Session, row: Any, name: str | None, origin: Origin, state: StoreState) -> None:
    store, content = origin.store, _content(row.__dict__)
    is_cancel = type(content[0]) is dict and content[0].get("state") in ("canceled", cancels.CANCELED)
    stored = _stored(session, row, state, ("owner", "protocol_version", *CONTENT), lock=is_cancel)
    if stored:
        if name is not None and settings_of(store).enforce_owners and not ownership.may_reach(stored["owner"], name):
            raise TaskNotFoundError
        set_committed_value(row, "owner", stored["owner"])

    label = _label(session, row, store, state, stored)
    if label != _format(row.protocol_version):
        with _converting(row, label):
            _set_content(row, columns.in_format(tasks.to_v10(content, Reading()), label))
    # An application may store its content in a form of its own, which is then saved as it is.
    with suppress(*columns.ERRORS):
        if sent := origin.context and origin.context.state.get(SENT_KEY):
            numbers.restore(_content(row.__dict__), ({}, None, [sent], None))
            state.remember(row.id, INEXACT)
        if stored:
            numbers.restore(_content(row.__dict__), _content(stored))
            if is_cancel:
                _join_cancel(session, row, origin, stored)


def _join_cancel(session: Session, row: Any, origin: Origin, stored: Stored) -> None:
    cancel, found = (columns.in_format(tasks.to_v10(_content(c), Reading()), V10) for c in (row.__dict__, stored))
    joined = columns.in_format(cancels.joined(cancel, found), V10)
    if joined == cancel:
        return
    _set_content(row, columns.in_format(joined, _format(row.protocol_version)))
    if joined[0].get("state") != cancels.CANCELED:
        session.expunge(row)
    # The SDK answers the client, and tells the webhooks, from the task that it asked to save.
    if origin.task is not None:
        origin.task.CopyFrom(origin.store._from_orm(row))


def _save_config(session: Session, row: Any, name: str | None, origin: Origin, state: StoreState) -> None:
    store, stored = origin.store, _stored(session, row, state, ("owner", "protocol_version"), lock=False)
    if stored and name is not None and settings_of(store).enforce_owners and stored["owner"] != name:
        _require_reachable(state.connection(session), store, state, row.task_id, stored["owner"], name)
    label = _label(session, row, store, state, stored)
    if label != _format(row.protocol_version):
        with _converting(row, label):
            data = row.config_data
            row.config_data = columns.config_in_format(row.task_id, data, row.protocol_version, label, store._fernet)


def _require_reachable(
    connection: Connection, store: Any, state: StoreState, task_id: str, setter: str | None, name: str
) -> None:
    """Whoever reaches a task may replace its configs, as on 0.3. With no task to go by, the config's owner decides."""
    pairing, owner = state.part(Pairing).update(connection, store), None
    if pairing.tables:
        owner = connection.scalar(select(task_owner(backend_for(connection.dialect), pairing.tables, task_id, null())))
    if owner is None:
        allowed = pairing.shared or ownership.may_reach(setter, name)
    else:
        allowed = ownership.may_reach(owner if isinstance(owner, str) else bytes(owner).decode(), name)
    if not allowed:
        raise TaskNotFoundError


def _stored(session: Session, row: Any, state: StoreState, names: tuple[str, ...], *, lock: bool) -> Stored | None:
    """The row as the database has it, or None if it is new."""
    tracked = inspect(row)
    if tracked.pending:
        return None
    loaded = {name: tracked.committed_state.get(name, tracked.dict.get(name)) for name in names}
    if not lock and LoaderCallableStatus.NO_VALUE not in loaded.values():
        return loaded
    connection, mapper = state.connection(session), tracked.mapper
    this_row = [column == value for column, value in zip(mapper.primary_key, tracked.identity, strict=True)]
    statement = select(*(mapper.columns[name] for name in names)).where(*this_row)
    if lock and connection.dialect.name == "sqlite":
        # SQLite has no row locks. Any write takes its one lock, even one that finds no row.
        connection.execute(update(state.table).where(null()).values(owner=None))
    found = connection.execute(statement.with_for_update() if lock else statement).first()
    return dict(zip(names, found, strict=True)) if found else None


def _label(session: Session, row: Any, store: Any, state: StoreState, stored: Stored | None) -> str:
    if store.core_to_model_conversion or not settings_of(store).follows_phase:
        return _format(row.protocol_version)
    stored_label = _format(stored["protocol_version"]) if stored else None
    label = state.phase.label(stored_label)
    # Where the application routes its sessions, the phase that we know may be another tenant's. A row that already
    # has the format bears it out.
    if state.phase.is_current and (label == stored_label or stock.route_is_stock(store, state)):
        return label
    return state.phase.confirm(state.connection(session), stored_label)


@contextmanager
def _converting(row: Any, label: str) -> Iterator[None]:
    """Relabels a row once its content has been converted, which fails if that is in the application's own form."""
    try:
        yield
    except columns.ERRORS:
        # 0.3 is safe in every phase, and 1.0 is not.
        if label == V03:
            raise A2ADBError(
                "The row was not saved: it is in the 1.0 format, and the phase calls for 0.3. "
                "Build it with the store's own _to_orm."
            ) from None
    else:
        row.protocol_version = label


def _format(label: str | None) -> str:
    return V10 if label == V10 else V03


def _content(values: dict[str, Any]) -> Any:
    return tuple(map(values.get, CONTENT))


def _set_content(row: Any, content: tasks.TaskJson) -> None:
    for name, value in zip(CONTENT, content, strict=True):
        setattr(row, name, value)
