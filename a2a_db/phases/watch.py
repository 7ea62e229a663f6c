"""Seeing which rows of one format were written between two looks, with nothing added to the database."""

from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from datetime import timezone
from typing import Any

from sqlalchemy import null, select

from a2a_db.batch import scratch
from a2a_db.batch.differences import Differences
from a2a_db.batch.rows import Key
from a2a_db.batch.tally import Rows
from a2a_db.db.database import Database
from a2a_db.formats import timestamps
from a2a_db.formats.timestamps import same_time
from a2a_db.jobs.columns import labelled
from a2a_db.names import PRIMARY_KEYS, Kind
from a2a_db.schema.layout import Layout

_KEYS_PER_QUERY = 1000
_SHOWN = 3


@dataclass
class Writes:
    by_v03: Rows = field(default_factory=Rows)
    by_v1: Rows = field(default_factory=Rows)


def written_by_v03(label: str | None, last_updated: Any, timestamp: Any) -> bool:
    """0.3 leaves the label of a new row NULL, and `last_updated` of a changed one stale."""
    if not label:
        return True
    exact = timestamps.last_updated(timestamps.to_rfc_3339(timestamp, timezone.utc)[0])
    return last_updated is not None and not same_time(last_updated, exact)


class Watch:
    def __init__(self, database: Database, tables: Sequence[Differences], v10: bool) -> None:
        self._database, self._tables, self._v10 = database, tables, v10

    async def look(self) -> Writes:
        """What was written since the last look. The first look finds nothing."""
        writes = Writes()
        for table in self._tables:
            keys = await table.changed_keys()
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                await self._tell_writers(table, keys[start : start + _KEYS_PER_QUERY], writes)
        return writes

    async def _tell_writers(self, table: Differences, keys: Sequence[Key], writes: Writes) -> None:
        backend, c, names = self._database.backend, table.table.sql.c, PRIMARY_KEYS[table.kind]
        last_updated, timestamp = (
            (c.last_updated, backend.json_field(c.status, "timestamp"))
            if table.kind is Kind.TASKS
            else (null(), null())
        )
        statement = select(*c[names], c.protocol_version, last_updated.label("last_updated"), timestamp.label("stamp"))
        these, changed = backend.among(c[names[0]], [key[0] for key in keys]), set(keys)
        for row in await self._database.query(statement.where(these, table.wanted)):
            if (key := row[: len(names)]) in changed:
                is_old = not self._v10 and written_by_v03(row.protocol_version, row.last_updated, row.stamp)
                found = writes.by_v03 if is_old else writes.by_v1
                found.count += 1
                found.ids += [key[0]][: _SHOWN - len(found.ids)]


@asynccontextmanager
async def watching(database: Database, layout: Layout, kinds: Sequence[Kind], *, v10: bool) -> AsyncIterator[Watch]:
    """A watch on the rows that are labelled 1.0, or on those that are not."""
    with ExitStack() as files:
        tables = [
            Differences(database, kind, table, labelled(table, v10=v10), files.enter_context(scratch.file()))
            for kind, table in ((kind, layout.tables[kind]) for kind in kinds)
        ]
        yield Watch(database, tables, v10)
