"""A change to one row, and the writes that many of them come to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from a2a_db.batch.rows import Key, Raw, Row
from a2a_db.db.writes import Delete, Update, Write
from a2a_db.formats.timestamps import same_time
from a2a_db.jobs.rows import as_columns
from a2a_db.names import CONTENT, PRIMARY_KEYS, Kind
from a2a_db.records import originals
from a2a_db.records.originals import Original
from a2a_db.schema.layout import Layout


@dataclass(slots=True)
class Change:
    label: str | None
    last_updated: datetime | None
    # None leaves the content as it is.
    content: Raw | None = None
    # To be saved. If nothing replaces it, the row is quarantined.
    original: Original | None = None
    # The ids of the originals that `content` brings back.
    restores: Sequence[int] = ()
    # Of a push config that gets its task's owner along with its first label.
    owner: str | None = None

    @property
    def quarantines(self) -> bool:
        return self.original is not None and self.original.replaced_by is None


def relabel(row: Row, label: str | None, last_updated: datetime | None) -> Change | None:
    unchanged = row.label == label and (row.last_updated is last_updated or same_time(row.last_updated, last_updated))
    return None if unchanged else Change(label, last_updated and last_updated.replace(tzinfo=None))


def as_writes(layout: Layout, kind: Kind, changes: Sequence[tuple[Key, Change]], now: datetime) -> list[Write]:
    table, keys = layout.tables[kind], PRIMARY_KEYS[kind]
    marks = ("protocol_version", "last_updated") if kind is Kind.TASKS else ("protocol_version",)
    deleted, saved, restored = [], [], list[int]()
    # By the columns that they set.
    updates = defaultdict[tuple[str, ...], list[tuple[Any, ...]]](list)
    for key, change in changes:
        values = (*key, change.label, change.last_updated) if kind is Kind.TASKS else (*key, change.label)
        columns: tuple[str, ...] = marks
        if change.owner is not None:
            columns, values = (*columns, "owner"), (*values, change.owner)
        if change.original:
            saved.append(change.original)
        if change.quarantines:
            deleted.append(key)
        elif change.content is None:
            updates[columns].append(values)
        else:
            updates[columns + CONTENT[kind]].append((*values, *as_columns(change.content)))
            restored += change.restores
    writes: list[Write] = [
        *(Update(table, keys, columns, rows) for columns, rows in updates.items()),
        Delete(table, keys, deleted),
        originals.saving(layout.records, kind, saved, now),
        originals.removing(layout.records, restored),
    ]
    return [write for write in writes if write.rows]
