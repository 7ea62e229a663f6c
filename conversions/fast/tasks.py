"""Getting a task, and saving one that needs nothing but its owner checked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from a2a.types.a2a_pb2 import Task
from sqlalchemy import Executable, String, Table, Text, bindparam, insert, select, true, update

from a2a_db.conversions.fast.statements import Link
from a2a_db.conversions.mapping import columns
from a2a_db.conversions.mapping.protobuf_writer import last_rounded
from a2a_db.conversions.rules.state import INEXACT, StoreState
from a2a_db.db.backend import Backend
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V03, codec
from a2a_db.names import CONTENT, Kind
from a2a_db.owners import ownership

_CONTENT = CONTENT[Kind.TASKS]
# In `StoreState.rows`: the task was not found.
_ABSENT = "absent"
# Any client can ask for an id of any length.
_LONGEST_ABSENT = 255


class Save(NamedTuple):
    task: Task
    name: str
    enforce_owners: bool
    # None lets the phase decide.
    label: str | None


def get(link: Link, state: StoreState, task_id: str, name: str | None) -> Sequence[Any] | None:
    """With no `name`, the row of any owner."""
    if rows := link.read({"key": task_id, "name": name}, _select, state.table, name is not None):
        return rows[0]  # type: ignore[no-any-return]
    # The request handler looks for a task before it makes one. If the row is another caller's, the insert fails.
    if task_id not in state.rows and len(task_id) <= _LONGEST_ABSENT:
        state.remember(task_id, _ABSENT)
    return None


def read(state: StoreState, row: Sequence[Any]) -> Task:
    """Read a row of `row_columns`."""
    task_id, context_id, label, *content = row
    inexact: list[float] = []
    task = columns.read_task(task_id, context_id, content, inexact, parse=True)
    state.remember(task_id, INEXACT if inexact else label or V03)
    return task


def save(link: Link, state: StoreState, save: Save) -> bool:
    """Return whether the task was saved.

    It is an UPDATE or an INSERT, as in the SDK. An upsert would fire the table's insert triggers on every save, and
    need a value for each column that the application has added.
    """
    task = save.task
    if (stored_label := state.rows.get(task.id)) is None and (row := get(link, state, task.id, None)):
        try:
            read(state, row)
        except UnreadableRowError:
            return False
        stored_label = state.rows.get(task.id, INEXACT)
    if stored_label is INEXACT:
        return False

    label, to_parameter = save.label or state.phase.label(stored_label), link.backend.json_parameter
    before = last_rounded[0]
    content, last_updated = columns.write_task(task, label)
    # The row may have gained its exact digits since this store last read it.
    if last_rounded[0] is not before:
        return False
    values = {
        "key": task.id,
        "name": save.name,
        "new_context_id": task.context_id,
        "new_last_updated": last_updated,
        "new_protocol_version": label,
    }
    for column, value in zip(_CONTENT, content, strict=True):
        values["new_" + column] = to_parameter(codec.dumps(value))
    build = _insert if stored_label in (None, _ABSENT) else _update
    if not link.write(values, build, state.table, save.enforce_owners):
        return False
    state.remember(task.id, label)
    return True


def row_columns(backend: Backend, table: Table) -> list[Any]:
    content = (backend.json_text(table.c[column]).label(f"{column}_text") for column in _CONTENT)
    return [table.c.id, table.c.context_id, table.c.protocol_version, *content]


def _this_row(backend: Backend, table: Table, enforce_owners: bool) -> Any:
    reachable = ownership.reachable_by(backend, table.c.owner, bindparam("name", type_=String))
    return (table.c.id == bindparam("key")) & (reachable if enforce_owners else true())


def _select(backend: Backend, table: Table, enforce_owners: bool) -> Executable:
    return select(*row_columns(backend, table)).where(_this_row(backend, table, enforce_owners))


def _values(backend: Backend, table: Table) -> dict[str, Any]:
    plain = ("context_id", "last_updated", "protocol_version")
    return {
        "kind": "task",
        **{name: bindparam(f"new_{name}", type_=table.c[name].type) for name in plain},
        **{name: backend.json_value(bindparam(f"new_{name}", type_=Text)) for name in _CONTENT},
    }


def _update(backend: Backend, table: Table, enforce_owners: bool) -> Executable:
    return update(table).where(_this_row(backend, table, enforce_owners)).values(_values(backend, table))


def _insert(backend: Backend, table: Table, enforce_owners: bool) -> Executable:
    return insert(table).values(id=bindparam("key"), owner=bindparam("name"), **_values(backend, table))
