"""Putting saved originals back, one transaction each."""

from collections.abc import AsyncIterator, Sequence
from datetime import timezone
from functools import partial

from sqlalchemy import ColumnElement, select

from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V03, V10
from a2a_db.formats.encryption import Key
from a2a_db.jobs import changes
from a2a_db.jobs.columns import as_rows, row_columns
from a2a_db.jobs.rows import FORMATS, MIXED, Row, as_columns, digest
from a2a_db.names import CONTENT, PRIMARY_KEYS
from a2a_db.records import originals, state
from a2a_db.records.originals import REST, Original
from a2a_db.records.tables import ORIGINALS, STATE
from a2a_db.schema.layout import Layout


async def each(database: Database, layout: Layout, condition: ColumnElement[bool]) -> AsyncIterator[Original]:
    """The agent's originals that meet `condition`, newest first, holding one in memory at a time."""
    if ORIGINALS not in layout.records.present:
        return
    number = layout.records.tables.originals.c.id
    page = originals.of_agent(layout.records, number).where(condition).order_by(number.desc()).limit(1000)
    found = await database.query(page)
    while found:
        for (original_id,) in found:
            statement = originals.of_agent(layout.records).where(number == original_id)
            for original in await database.read(partial(originals.load, statement=statement)):
                yield original
        found = await database.query(page.where(number < found[-1][0]))


async def present_row(session: Session, *, layout: Layout, original: Original, lock: bool = False) -> Row | None:
    """The row that now has the original's key."""
    kind = original.kind
    key = layout.tables[kind].sql.c[PRIMARY_KEYS[kind]]
    statement = select(*key, *row_columns(session.backend, kind, layout.tables[kind]))
    statement = statement.where(*(column == value for column, value in zip(key, original.key, strict=True)))
    rows = as_rows(kind, await session.rows(statement.with_for_update() if lock else statement))
    return rows[0] if rows else None


async def restore(
    session: Session, *, layout: Layout, original: Original, encryption_keys: Sequence[Key] = (), force: bool = False
) -> str | None:
    """Put an original back, or return why not. With `force`, a row that has changed since is saved first."""
    kind, table, number = original.kind, layout.tables[original.kind], layout.records.tables.originals.c.id
    if not await session.rows(select(number).where(number == original.id).with_for_update()):
        return None
    row = await present_row(session, layout=layout, original=original, lock=True)
    label = V10 if original.format == V10 else V03
    if original.replaced_by is None:
        if row:
            return "another row now has its id"
        columns = (*PRIMARY_KEYS[kind], *CONTENT[kind], *REST[kind], "protocol_version")
        await session.insert_rows(table, columns, [(*original.key, *original.content, *original.rest, label)])
        await originals.remove(session, layout.records, [original.id])
        return None
    if not row:
        return "its row has been deleted"
    if original.format == MIXED:
        return "it is half in each format, which no SDK can read"
    if label == V10 and not await _writes_v10(session, layout):
        return "it is in the 1.0 format, and the database is not contracted"
    form = FORMATS[kind](encryption_keys, timezone.utc)
    try:
        parsed = form.parse(row)
        replacement = digest(form.parse(Row(row.key, None, label, None, original.content)).stored)
    except UnreadableRowError as error:
        return str(error)
    change = changes.Change(label, row.last_updated, original.content, restores=[original.id])
    if original.replaced_by not in map(digest, (parsed.stored, parsed.v10, form.to_v03(parsed.v10))):
        if not force:
            return "its row has changed since (--force replaces it, and saves it in turn)"
        change.original = Original(
            row.key, "restore", "replaced-by-force", parsed.format, replacement, as_columns(row.raw)
        )
    await changes.write(session, layout, kind, [(row.key, change)])
    return None


async def _writes_v10(session: Session, layout: Layout) -> bool:
    phase = await state.read_phase(session, layout.records) if STATE in layout.records.present else None
    return phase is not None and phase.writes_v10
