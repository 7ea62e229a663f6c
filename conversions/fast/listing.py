"""ListTasks: the SDK's filters, order and page tokens, over both formats."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from a2a.types.a2a_pb2 import ListTasksRequest, ListTasksResponse, TaskState
from a2a.utils import task as tokens
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE
from a2a.utils.errors import InvalidParamsError
from sqlalchemy import Connection, String, Table, and_, func, literal, or_, select
from sqlalchemy.exc import DBAPIError

from a2a_db.conversions.fast.statements import Link
from a2a_db.conversions.fast.tasks import row_columns
from a2a_db.db.registry import backend_for
from a2a_db.formats.tasks import STATES_TO_V03
from a2a_db.formats.timestamps import EPOCH
from a2a_db.owners import ownership

_MICROSECOND = timedelta(microseconds=1)
# In earlier releases a token names the first task of the next page. Later ones read those too.
_HAS_CURSORS = hasattr(tokens, "ListTasksCursor")


def page(link: Link, table: Table, name: str, request: ListTasksRequest) -> tuple[Sequence[Any], ListTasksResponse]:
    """Return the rows of a page, and its response without the tasks."""
    connection, backend, c = link.connection, link.backend, table.c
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
        response.next_page_token = _token(*keys[size - 1]) if _HAS_CURSORS else tokens.encode_page_token(keys[size].id)
    ids = [task_id for task_id, _ in keys[:size]]
    statement = select(*row_columns(backend, table)).where(backend.among(c.id, ids), own)
    rows = {row.id: row for row in (connection.execute(statement) if ids else ())}
    return [rows[task_id] for task_id in ids if task_id in rows], response


def _token(task_id: str, moment: datetime | None) -> str:
    nanoseconds = None if moment is None else (moment.replace(tzinfo=None) - EPOCH) // _MICROSECOND * 1000
    return tokens.encode_list_tasks_cursor(tokens.ListTasksCursor(nanoseconds, task_id))


def _after(connection: Connection, table: Table, own: Any, token: str) -> Any:
    c = table.c
    cursor = tokens.decode_list_tasks_cursor(token) if _HAS_CURSORS else None
    task_id = cursor.task_id if cursor else tokens.decode_page_token(token)
    try:
        _require_possible(connection, table, task_id)
        if cursor:
            moment = None if cursor.timestamp_ns is None else EPOCH + cursor.timestamp_ns // 1000 * _MICROSECOND
        else:
            [(moment,)] = connection.execute(select(c.last_updated).where(c.id == task_id, own)).all()
    except (ValueError, OverflowError):
        raise InvalidParamsError("Invalid page token" if cursor else f"Invalid page token: {token}") from None
    further = c.id < task_id if cursor else c.id <= task_id
    if moment is None:
        return and_(c.last_updated.is_(None), further)
    return or_(c.last_updated < moment, and_(c.last_updated == moment, further), c.last_updated.is_(None))


def _require_possible(connection: Connection, table: Table, task_id: str) -> None:
    if b"\0" in task_id.encode():
        raise ValueError("no task has this id")
    if not task_id.isascii():
        # The server refuses to compare with a text that the column's character set cannot hold.
        try:
            connection.execute(select(table.c.id).where(table.c.id == task_id))
        except DBAPIError as error:
            if backend_for(connection.dialect).trouble(error):
                raise
            raise ValueError("no task has this id") from None
