"""A change to one row, and the writes that many of them come to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from a2a_db.batch.rows import Key, Raw, Row
from a2a_db.db.writes import Delete, Update, Write
from a2a_db.jobs.rows import as_columns
from a2a_db.names import CONTENT, PRIMARY_KEYS, Kind
from a2a_db.records import originals
from a2a_db.records.originals import Original
from a2a_db.schema.layout import Layout

_SECOND = timedelta(seconds=1)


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

    @property
    def quarantines(self) -> bool:
        return self.original is not None and self.original.replaced_by is None


def same_time(stored: datetime | None, exact: datetime | None) -> bool:
    """A column that the SDK made on MySQL keeps whole seconds."""
    if stored is None or exact is None:
        return stored is exact
    stored = stored.replace(tzinfo=None)
    return stored == exact or (not stored.microsecond and abs(stored - exact) < _SECOND)


def relabel(row: Row, label: str | None, last_updated: datetime | None) -> Change | None:
    unchanged = row.label == label and (row.last_updated is last_updated or same_time(row.last_updated, last_updated))
    return None if unchanged else Change(label, last_updated and last_updated.replace(tzinfo=None))


def as_writes(layout: Layout, kind: Kind, changes: Sequence[tuple[Key, Change]], now: datetime) -> list[Write]:
    table, keys = layout.tables[kind], PRIMARY_KEYS[kind]
    marks = ("protocol_version", "last_updated") if kind is Kind.TASKS else ("protocol_version",)
    labels, contents, deleted, saved, restored = [], [], [], [], list[int]()
    for key, change in changes:
        values = (*key, change.label, change.last_updated) if kind is Kind.TASKS else (*key, change.label)
        if change.original:
            saved.append(change.original)
        if change.quarantines:
            deleted.append(key)
        elif change.content is None:
            labels.append(values)
        else:
            contents.append((*values, *as_columns(change.content)))
            restored += change.restores
    writes: list[Write] = [
        Update(table, keys, marks, labels),
        Update(table, keys, (*marks, *CONTENT[kind]), contents),
        Delete(table, keys, deleted),
        originals.saving(layout.records, kind, saved, now),
        originals.removing(layout.records, restored),
    ]
    return [write for write in writes if write.rows]
