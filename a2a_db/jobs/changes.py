"""A change to one row, and writing many of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, select

from a2a_db.db.session import Session
from a2a_db.jobs.rows import Raw, Row, as_columns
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


def same_time(stored: datetime | None, exact: datetime | None) -> bool:
    """A column that the SDK made on MySQL keeps whole seconds."""
    if stored is None or exact is None:
        return stored is exact
    stored = stored.replace(tzinfo=None)
    return stored == exact or (not stored.microsecond and abs(stored - exact) < _SECOND)


def relabel(row: Row, label: str | None, last_updated: datetime | None) -> Change | None:
    unchanged = row.label == label and (row.last_updated is last_updated or same_time(row.last_updated, last_updated))
    return None if unchanged else Change(label, last_updated and last_updated.replace(tzinfo=None))


async def write(
    session: Session, layout: Layout, kind: Kind, changes: Sequence[tuple[tuple[str, ...], Change]]
) -> None:
    """Write changes to locked rows, with their originals, in the caller's transaction."""
    table, keys = layout.tables[kind], PRIMARY_KEYS[kind]
    extra = ("protocol_version", "last_updated") if kind is Kind.TASKS else ("protocol_version",)
    labels, contents, saved, restored = [], [], [], list[int]()
    for key, change in changes:
        values = (*key, change.label, change.last_updated)[: len(keys) + len(extra)]
        if change.original:
            saved.append(change.original)
        if change.original and change.original.replaced_by is None:
            this_row = [table.sql.c[name] == value for name, value in zip(keys, key, strict=True)]
            [change.original.rest] = await session.rows(select(*table.sql.c[originals.REST[kind]]).where(*this_row))
            await session.run(delete(table.sql).where(*this_row))
        elif change.content is None:
            labels.append(values)
        else:
            contents.append((*values, *as_columns(change.content)))
            restored += change.restores
    for columns, rows in ((extra, labels), ((*extra, *CONTENT[kind]), contents)):
        if rows:
            await session.update_rows(table, keys, columns, rows)
    if saved:
        await originals.save(session, layout.records, kind, saved)
    if restored:
        await originals.remove(session, layout.records, restored)
