"""Seeing which rows of one format were written between two looks, with nothing added to the database."""

import tempfile
from array import array
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import timezone
from typing import IO, Any

from sqlalchemy import func, null, select

from a2a_db.batch.tally import Rows
from a2a_db.db.database import Database
from a2a_db.db.order import Condition, Order
from a2a_db.formats import timestamps
from a2a_db.formats.timestamps import same_time
from a2a_db.jobs.columns import labelled
from a2a_db.names import CONTENT, PRIMARY_KEYS, Kind
from a2a_db.schema.layout import Layout

_ROWS_PER_QUERY = 5000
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
    """Keeps a hash of each row in a temporary file, range by range, so that memory stays flat."""

    def __init__(self, database: Database, layout: Layout, kinds: Sequence[Kind], v10: bool, file: IO[bytes]) -> None:
        self._database, self._layout, self._kinds, self._v10, self._file = database, layout, kinds, v10, file
        # For each range: where its hashes are in the file, and how many.
        self._seen: dict[tuple[Kind, Condition], tuple[int, int]] = {}

    async def look(self) -> Writes:
        """What was written since the last look. The first look finds nothing."""
        writes, first = Writes(), not self._seen
        if first:
            for kind in self._kinds:
                ranges = Order(self._layout.tables[kind], PRIMARY_KEYS[kind]).parts(self._database, _ROWS_PER_QUERY)
                self._seen.update({(kind, bounds): (0, 0) async for bounds in ranges})
        for (kind, bounds), (offset, count) in self._seen.items():
            rows = await self._database.query(self._statement(kind, bounds))
            hashes, before = array("q", (hash(row[2:]) for row in rows)), array("q")
            self._file.seek(offset)
            before.frombytes(self._file.read(count * before.itemsize))
            if hashes != before:
                self._seen[kind, bounds] = (self._file.seek(0, 2), len(hashes))
                self._file.write(hashes.tobytes())
                known = set(before)
                for row in () if first else (row for row in rows if hash(row[2:]) not in known):
                    found = writes.by_v03 if not self._v10 and written_by_v03(*row[:3]) else writes.by_v1
                    found.count += 1
                    found.ids += [row[3]][: _SHOWN - len(found.ids)]
        return writes

    def _statement(self, kind: Kind, bounds: Condition) -> Any:
        # The label and `last_updated` stay out of the hash, because our own runs change them.
        backend, table = self._database.backend, self._layout.tables[kind]
        c = table.sql.c
        if kind is Kind.TASKS:
            sizes = (func.coalesce(backend.json_fingerprint(c[name]), 0) for name in CONTENT[kind])
            columns = [
                c.last_updated,
                backend.json_field(c.status, "timestamp"),
                c.id,
                backend.json_field(c.status, "state"),
                *sizes,
            ]
        else:
            columns = [null().label("last_updated"), null().label("stamp"), *c[PRIMARY_KEYS[kind]], c.config_data]
        return select(c.protocol_version, *columns).where(bounds, labelled(table, v10=self._v10))


@asynccontextmanager
async def watching(database: Database, layout: Layout, kinds: Sequence[Kind], *, v10: bool) -> AsyncIterator[Watch]:
    """A watch on the rows that are labelled 1.0, or on those that are not."""
    with tempfile.TemporaryFile() as file:
        yield Watch(database, layout, kinds, v10, file)
