"""Tasks that 0.3 stored, asked back from the new instance and compared with their rows."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timezone
from typing import Any

from sqlalchemy import ColumnElement, select

from a2a_db.batch.rows import Row
from a2a_db.checks.agents.card import REST
from a2a_db.checks.agents.questions import Endpoint, Reply
from a2a_db.checks.deploy.findings import untested
from a2a_db.checks.findings import Finding, Level
from a2a_db.db.database import Database
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import timestamps
from a2a_db.jobs.columns import labelled
from a2a_db.jobs.rows import TaskFormat
from a2a_db.names import CONTENT, Kind
from a2a_db.owners import ownership
from a2a_db.schema.layout import Layout

_ASKED = 5
# A row that 1.x cannot hold is `check`'s to report, so a few more are read than are asked for.
_READ = 20
_STORES = "Use the stores of a2a_db.conversions, on this database and this table."


@dataclass
class OldTasks:
    database: Database
    layout: Layout
    rows: list[Row]

    @classmethod
    async def pick(cls, database: Database, layout: Layout) -> "OldTasks":
        """Unowned tasks if there are any, because every caller may read those."""
        table = layout.tables[Kind.TASKS]
        old, owner = labelled(table, v10=False), table.sql.c.owner
        tasks = cls(database, layout, [])
        for conditions in ((ownership.unowned(database.backend, owner),), (old,)):
            tasks.rows = tasks.rows or [row for row in await tasks._read(*conditions) if _content(row)][:_ASKED]
        return tasks

    async def _read(self, *conditions: ColumnElement[bool]) -> list[Row]:
        c = self.layout.tables[Kind.TASKS].sql.c
        content = (self.database.backend.json_text(c[name]).label(f"{name}_text") for name in CONTENT[Kind.TASKS])
        statement = select(c.id, c.owner, c.protocol_version, *content).where(*conditions).limit(_READ)
        found = await self.database.query(statement)
        return [Row((task_id,), owner, label, None, raw) for task_id, owner, label, *raw in found]

    async def compare(self, endpoint: Endpoint) -> list[Finding]:
        shown, compared = f"{endpoint.address.shown} over {endpoint.transport}", 0
        for row in self.rows:
            [task_id] = row.key
            if endpoint.transport == REST and "/" in task_id:
                continue
            reply, task = await endpoint.get_task(task_id, v10=False)
            difference = _difference(row, task, endpoint.transport) if reply is Reply.FOUND else None
            if reply is Reply.FOUND and not difference:
                compared += 1
                continue
            # Live traffic may have changed or deleted the task since it was picked.
            now = await self._read(self.layout.tables[Kind.TASKS].sql.c.id == task_id)
            if now != [row] or (reply is Reply.NOT_FOUND and not ownership.is_unowned(row.owner)):
                continue
            if reply is Reply.NOT_FOUND:
                return [Finding(Level.BLOCKER, "old-task-missing", f"{shown} does not find task {task_id!r}.", _STORES)]
            what = f"returns task {task_id!r} with another {difference}" if difference else f"fails on task {task_id!r}"
            return [Finding(Level.BLOCKER, "old-task-differs", f"{shown} {what}.", _STORES)]
        if compared:
            return []
        if not self.rows:
            return [untested("reading an old task, as the database has none.", "Check the database URL and the table.")]
        return [untested(f"reading an old task from {shown}, as they have owners.", "Log in as one with --header.")]


def _content(row: Row) -> dict[str, Any] | None:
    """A task's content by column, in the one form that both a row and an answer can be brought to."""
    try:
        parsed = TaskFormat((), timezone.utc).parse(row)
    except UnreadableRowError:
        return None
    status, *rest = parsed.v10
    moment = status.get("timestamp") and timestamps.split(status["timestamp"])
    return dict(zip(CONTENT[Kind.TASKS], map(_comparable, ({**status, "timestamp": moment}, *rest)), strict=True))


def _comparable(value: Any) -> Any:
    """Protobuf does not tell an empty value from a missing one, and holds every number as a float."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _comparable(item)) is not None} or None
    if isinstance(value, list):
        return [_comparable(item) for item in value] or None
    return float(value) if type(value) is int else None if value == "" else value


def _difference(row: Row, task: dict[str, Any], transport: str) -> str | None:
    """The name of a part of the task that differs. The content itself is never shown."""
    stored = _content(row) or {}
    if transport == REST:
        # 0.3's REST form has other names, and leaves out timestamps and some metadata.
        names = ("status", "artifacts", "history")
        return next(
            (name for name in names if sorted(_outline(stored[name])) != sorted(_outline(task.get(name)))), None
        )
    columns = [json.dumps(task.get(name)) for name in CONTENT[Kind.TASKS]]
    answered = _content(Row(row.key, None, None, None, columns)) or {}
    return next((name for name in stored if stored[name] != answered.get(name)), None)


def _outline(value: Any) -> Iterator[str]:
    """The states, ids and texts in a part of a task."""
    if isinstance(value, list):
        for item in value:
            yield from _outline(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("state", "messageId", "artifactId", "text") and item not in ("", "TASK_STATE_UNSPECIFIED"):
                yield str(item).replace("CANCELLED", "CANCELED") if key == "state" else str(item)
            elif key in ("message", "parts", "content"):
                yield from _outline(item)
