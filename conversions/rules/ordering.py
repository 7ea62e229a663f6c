"""Lists order and filter by `last_updated`, which 0.3 does not know. Before one, the caller's stale rows are mended."""

import logging
from datetime import timezone
from functools import lru_cache
from time import monotonic
from typing import Any

from sqlalchemy import Connection, String, Table, bindparam, cast, func, literal_column, select, update
from sqlalchemy.exc import SQLAlchemyError

from a2a_db.conversions.rules.state import StoreState
from a2a_db.db.backend import Backend
from a2a_db.db.registry import backend_for
from a2a_db.formats import timestamps
from a2a_db.owners import ownership

log = logging.getLogger("a2a_db.conversions")

# The newest are mended first. Only a table that `migrate` has not seen has more.
_MOST_ROWS = 500
# A look that takes more seconds than this is followed by a rest of so many times its length.
_SLOW_LOOK, _REST = 1.0, 10


class _Looks:
    def __init__(self) -> None:
        self.has_warned = False
        # For the few owners who have so many tasks that a look is slow: when the next one is due.
        self.due: dict[str, float] = {}


async def refresh(state: StoreState, name: str) -> None:
    looks, started = state.part(_Looks), monotonic()
    if started < looks.due.get(name, 0):
        return
    try:
        await state.run(_mend, state.table, name)
    except SQLAlchemyError as error:
        # A read-only replica can still list.
        if not looks.has_warned:
            looks.has_warned = True
            cause = type(getattr(error, "orig", error)).__name__
            log.warning("Tasks in %s that 0.3 has changed may be listed out of order (%s).", state.table.name, cause)
    looks.due.pop(name, None)
    if (seconds := monotonic() - started) > _SLOW_LOOK:
        looks.due[name] = monotonic() + seconds * _REST


def _mend(connection: Connection, table: Table, name: str) -> None:
    suspects, mend = _statements(backend_for(connection.dialect), table)
    changes = []
    for task_id, text, stored in connection.execute(suspects, {"name": name}):
        moment = timestamps.last_updated(timestamps.to_rfc_3339(text, timezone.utc)[0])
        if not timestamps.same_time(stored, moment):
            changes.append({"task_id": task_id, "text": text, "moment": moment})
    if changes:
        connection.execute(mend, sorted(changes, key=lambda change: change["task_id"]))


@lru_cache(maxsize=256)
def _statements(backend: Backend, table: Table) -> tuple[Any, Any]:
    c, text = table.c, backend.json_field(table.c.status, "timestamp")
    # The usual timestamps, spelled so that they start as the column does when it is cast to text.
    spelled = text
    for old, new in (("T", " "), ("Z", ".000000"), ("+00:00", ".000000")):
        spelled = func.replace(spelled, literal_column(f"'{old}'"), literal_column(f"'{new}'"), type_=String)
    start = cast(c.last_updated, String)
    differs = backend.exact(func.substr(spelled, 1, func.length(start))) != backend.exact(start)
    suspects = select(c.id, text, c.last_updated).where(
        ownership.owned_by(backend, c.owner, bindparam("name", type_=String)),
        differs | (c.last_updated.is_(None) & text.is_not(None)),
    )
    unchanged = (c.id == bindparam("task_id"), text == bindparam("text", type_=String))
    return (
        suspects.order_by(text.desc()).limit(_MOST_ROWS),
        update(table).where(*unchanged).values(last_updated=bindparam("moment")),
    )
