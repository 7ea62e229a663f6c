"""Who ran which command, and how it ended."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum
from typing import Any

from sqlalchemy import ColumnElement, Table, delete, func, insert, null, select, update

from a2a_db import process
from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.records.scope import Records
from a2a_db.records.tables import HISTORY

# Seconds between a run's signs of life, and after which a silent one counts as killed.
BEAT_INTERVAL = 10.0
_SILENCE = timedelta(seconds=3 * BEAT_INTERVAL)


class Ending(str, Enum):
    RUNNING = "running"
    DONE = "done"
    ROWS_LEFT = "rows-left"
    REFUSED = "refused"
    FAILED = "failed"
    STOPPED = "stopped"
    # Never stored: it is what a run is that says `running`, and gives no sign of life.
    KILLED = "killed"


@dataclass(frozen=True)
class Entry:
    command: str
    options: dict[str, Any]
    role: str | None
    user: str
    host: str
    version: str
    started_at: datetime
    ended_at: datetime | None
    outcome: Ending
    counts: dict[str, Any]
    error: str | None


async def add(session: Session, table: Table, run_id: str, seconds_ago: float, **facts: Any) -> None:
    # SQLite has no roles.
    role = null() if session.backend.name == "sqlite" else func.current_user()
    [(now, facts["role"])] = await session.rows(select(session.backend.now(), role))
    facts.update(started_at=now - timedelta(seconds=seconds_ago), seen_at=now, outcome=Ending.RUNNING.value)
    # A retry cannot know whether its first commit arrived.
    await session.run(delete(table).filter_by(run_id=run_id))
    await session.run(insert(table).values(run_id=run_id, **facts))


async def amend(session: Session, table: Table, run_id: str, **facts: Any) -> None:
    await session.run(update(table).filter_by(run_id=run_id).values(seen_at=session.backend.now(), **facts))


def encode(value: object) -> bytes:
    return json.dumps(value, default=str).encode()


async def newest(database: Database, records: Records, limit: int, *only: ColumnElement[bool]) -> list[Entry]:
    if HISTORY not in records.present:
        return []
    table = records.tables.history
    statement = select(table, database.backend.now().label("now")).where(table.c.tasks_table == records.scope, *only)
    return [_entry(row) for row in await database.query(statement.order_by(table.c.started_at.desc()).limit(limit))]


def _entry(row: Any) -> Entry:
    outcome, result = Ending(row.outcome), json.loads(row.result or b"{}")
    ended_at = None if outcome is Ending.RUNNING else row.seen_at
    if outcome is Ending.RUNNING and (row.now - row.seen_at > _SILENCE or process.has_ended(row.host, row.pid)):
        outcome = Ending.KILLED
    return Entry(
        command=row.command,
        options=json.loads(row.options),
        role=row.role,
        user=row.os_user,
        host=row.host,
        version=row.version,
        started_at=row.started_at,
        ended_at=ended_at,
        outcome=outcome,
        counts=result.get("counts", {}),
        error=result.get("error"),
    )
