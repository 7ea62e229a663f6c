"""ListTasks for the rolling store: the SDK's filters, order and page tokens, over both formats."""

from base64 import b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec
from a2a.types.a2a_pb2 import ListTasksRequest, ListTasksResponse, TaskState
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE
from a2a.utils.errors import InvalidParamsError
from sqlalchemy import Connection, String, Table, and_, func, literal, or_, select
from sqlalchemy.exc import DBAPIError

from a2a_db.db.backend import Backend
from a2a_db.db.registry import backend_for
from a2a_db.formats import codec
from a2a_db.formats.tasks import STATES_TO_V03
from a2a_db.formats.timestamps import EPOCH
from a2a_db.owners import ownership

_MICROSECOND = timedelta(microseconds=1)


class _Cursor(msgspec.Struct, forbid_unknown_fields=True):
    """The last task of a page, spelled as SDK 1.4 does, so that a token works on any instance of a fleet."""

    ts: int | None
    id: str


def page(
    connection: Connection,
    table: Table,
    columns: Callable[[Backend], Sequence[Any]],
    name: str,
    request: ListTasksRequest,
) -> tuple[Sequence[Any], ListTasksResponse]:
    """Return the rows of a page, and its response without the tasks."""
    backend, c = backend_for(connection.dialect), table.c
    own = ownership.owned_by(backend, c.owner, literal(name, String))
    wanted = [own]
    if request.context_id:
        wanted.append(c.context_id == request.context_id)
    if request.status:
        state = TaskState.Name(request.status)
        wanted.append(backend.json_field(c.status, "state").in_([state, STATES_TO_V03[state]]))
    if request.HasField("status_timestamp_after"):
        wanted.append(c.last_updated >= request.status_timestamp_after.ToDatetime())
    total = connection.execute(select(func.count()).select_from(table).where(*wanted)).scalar_one()
    if request.page_token:
        wanted.append(_after(connection, table, own, request.page_token))

    size = request.page_size or DEFAULT_LIST_TASKS_PAGE_SIZE
    # Only the keys are sorted: MySQL runs out of sort memory on wide rows.
    order = (c.last_updated.is_(None), c.last_updated.desc(), c.id.desc())
    keys = connection.execute(select(c.id, c.last_updated).where(*wanted).order_by(*order).limit(size + 1)).all()
    response = ListTasksResponse(total_size=total, page_size=size)
    if len(keys) > size:
        last_id, moment = keys[size - 1]
        cursor = _Cursor(moment and (moment.replace(tzinfo=None) - EPOCH) // _MICROSECOND * 1000, last_id)
        response.next_page_token = urlsafe_b64encode(codec.dumps(cursor)).decode().rstrip("=")
    ids = [task_id for task_id, _ in keys[:size]]
    found = connection.execute(select(*columns(backend)).where(backend.among(c.id, ids), own)) if ids else ()
    rows = {row[0]: row for row in found}
    return [rows[task_id] for task_id in ids if task_id in rows], response


def as_datetime(value: datetime | str | None) -> datetime | None:
    """SQLite's driver gives text."""
    return datetime.fromisoformat(value) if isinstance(value, str) else value


def _after(connection: Connection, table: Table, own: Any, token: str) -> Any:
    c = table.c
    try:
        decoded = b64decode(token + "==", altchars=b"-_")
        if decoded.startswith(b'{"'):
            cursor = msgspec.json.decode(decoded, type=_Cursor)
            moment = None if cursor.ts is None else EPOCH + cursor.ts // 1000 * _MICROSECOND
            further = c.id < _possible_id(connection, table, cursor.id)
        else:
            # Earlier SDK releases name the first task of the next page.
            task_id = _possible_id(connection, table, decoded.decode())
            further = c.id <= task_id
            [(moment,)] = connection.execute(select(c.last_updated).where(c.id == task_id, own)).all()
    except (ValueError, OverflowError, msgspec.DecodeError):
        raise InvalidParamsError("The page token is not valid.") from None
    if moment is None:
        return and_(c.last_updated.is_(None), further)
    return or_(c.last_updated < moment, and_(c.last_updated == moment, further), c.last_updated.is_(None))


def _possible_id(connection: Connection, table: Table, task_id: str) -> str:
    if not task_id or "\0" in task_id:
        raise ValueError("no task has this id")
    if not task_id.isascii():
        # The server refuses to compare with a text that the column's character set cannot hold.
        try:
            connection.execute(select(table.c.id).where(table.c.id == task_id))
        except DBAPIError as error:
            if backend_for(connection.dialect).trouble(error):
                raise
            raise ValueError("no task has this id") from None
    return task_id
