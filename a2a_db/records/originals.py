"""The saved originals of rows that were changed beyond exact undoing, or quarantined."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, false, func, select, true

from a2a_db.db.backend import Backend
from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.db.writes import Delete, Insert
from a2a_db.declarations import opaque_columns
from a2a_db.errors import A2ADBError
from a2a_db.names import CONTENT, Kind
from a2a_db.records.scope import Records
from a2a_db.records.tables import FORMAT_VERSION, ORIGINALS, saved_as

# The other columns of a row, which are kept when it is quarantined.
REST = {
    Kind.TASKS: ("context_id", "kind", "owner", *opaque_columns(Kind.TASKS)),
    Kind.PUSH: ("owner", *opaque_columns(Kind.PUSH)),
}


@dataclass(slots=True)
class Original:
    key: tuple[str, ...]
    saved_by: str
    reason: str
    # The format that the content is in, if it could be read.
    format: str | None
    # A digest of what took its place, or None if the row was quarantined.
    replaced_by: str | None
    content: Sequence[bytes | None]
    rest: Sequence[str | None] = ()
    id: int = 0

    @property
    def kind(self) -> Kind:
        return Kind.TASKS if len(self.key) == 1 else Kind.PUSH


def task_digest(scope: str, task_id: str) -> str:
    return hashlib.sha256(f"{scope}\0{task_id}".encode()).hexdigest()[:32]


def of_agent(records: Records, *columns: Any) -> Select[Any]:
    """The originals of the agent's rows. Those of a shared push config table may be saved under any sharer."""
    table, sharers = records.tables.originals, records.push_sharers
    shared = table.c.tasks_table.in_(sharers) & table.c.config_id.is_not(None) if sharers else false()
    return select(*columns or [table]).where((table.c.tasks_table == records.scope) | shared)


def of_tasks(backend: Backend, records: Records, task_ids: Sequence[str]) -> ColumnElement[bool]:
    """Narrows `of_agent` to these tasks and their push configs."""
    scopes = [records.scope, *records.push_sharers]
    digests = [task_digest(scope, task_id) for scope in scopes for task_id in task_ids]
    return backend.among(records.tables.originals.c.task_digest, digests)


def saving(records: Records, kind: Kind, originals: Sequence[Original], now: datetime) -> Insert:
    columns = ["format_version", "tasks_table", "saved_at", "task_digest", "task_id", "config_id"]
    columns += [
        "saved_by",
        "reason",
        "format",
        "replaced_by",
        *CONTENT[kind],
        *(saved_as(kind, name) for name in REST[kind]),
    ]
    rows = [
        (
            *(FORMAT_VERSION, records.scope, now, task_digest(records.scope, o.key[0]), *(*o.key, None)[:2]),
            *(o.saved_by, o.reason, o.format, o.replaced_by, *o.content, *(o.rest or [None] * len(REST[kind]))),
        )
        for o in originals
    ]
    return Insert(records.present[ORIGINALS], columns, rows)


def removing(records: Records, ids: Sequence[int]) -> Delete:
    return Delete(records.present[ORIGINALS], ["id"], [(id_,) for id_ in ids])


def from_rows(rows: Sequence[Any]) -> list[Original]:
    """Takes the rows of a narrowed `of_agent(records)`."""
    originals = []
    for row in rows:
        if row.format_version != FORMAT_VERSION:
            raise A2ADBError(f"{ORIGINALS} was written by a newer release of a2a-db. Upgrade this one.")
        kind, key = (Kind.TASKS, (row.task_id,)) if row.config_id is None else (Kind.PUSH, (row.task_id, row.config_id))
        values = row._mapping
        content, rest = [values[name] for name in CONTENT[kind]], [values[saved_as(kind, name)] for name in REST[kind]]
        originals.append(Original(key, row.saved_by, row.reason, row.format, row.replaced_by, content, rest, row.id))
    return originals


async def remove(session: Session, records: Records, ids: Sequence[int]) -> int:
    return await session.run(delete(records.tables.originals).where(records.tables.originals.c.id.in_(ids)))


async def count(
    database: Database,
    records: Records,
    condition: ColumnElement[bool] | None = None,
    *,
    everyone: bool = False,
) -> int:
    if ORIGINALS not in records.present:
        return 0
    statement = (
        select(func.count()).select_from(records.tables.originals) if everyone else of_agent(records, func.count())
    )
    return int((await database.query(statement.where(true() if condition is None else condition)))[0][0])


async def count_quarantined(database: Database, records: Records) -> int:
    return await count(database, records, records.tables.originals.c.replaced_by.is_(None))
