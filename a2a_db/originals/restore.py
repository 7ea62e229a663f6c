"""Putting saved originals back, one transaction each."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from sqlalchemy import ColumnElement, select

from a2a_db.batch import protection
from a2a_db.batch.rows import Reader, Row
from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.db.writes import Expect, Insert, Write, Writer
from a2a_db.errors import BusyError, UnreadableRowError
from a2a_db.formats import V03, V10
from a2a_db.formats.encryption import Key
from a2a_db.jobs import changes
from a2a_db.jobs.rows import FORMATS, MIXED, as_columns, digest
from a2a_db.names import CONTENT, PRIMARY_KEYS
from a2a_db.options import BatchOptions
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
            for original in originals.from_rows(await database.query(statement)):
                yield original
        found = await database.query(page.where(number < found[-1][0]))


@dataclass
class Restorer:
    """With `force`, a row that has changed since is saved, and then replaced."""

    database: Database
    layout: Layout
    writer: Writer
    encryption_keys: Sequence[Key]
    force: bool

    @classmethod
    async def open(
        cls, database: Database, layout: Layout, options: BatchOptions, *, force: bool = False
    ) -> "Restorer":
        writer = await protection.open_writer(database, layout, options)
        return cls(database, layout, writer, options.encryption_keys, force)

    async def restore(self, original: Original, *, dry_run: bool = False) -> str | None:
        """Put an original back, or return why not."""
        records, kind = self.layout.records, original.kind
        reader = Reader(self.database.backend, kind, self.layout.tables[kind], CONTENT[kind], self.writer)
        same_key = (column == value for column, value in zip(reader.key, original.key, strict=True))
        present, still_saved = (
            reader.select.where(*same_key),
            Expect(records.present[ORIGINALS], ["id"], [(original.id,)]),
        )

        async def put_back(session: Session) -> str | None:
            async with session.transaction():
                rows = reader.rows(await session.rows(present))
                number = records.tables.originals.c.id
                if not (now := await session.value(select(session.backend.now()).where(number == original.id))):
                    # Another run has put it back.
                    return None
                phase = await state.read_phase(session, records) if STATE in records.present else None
            writes = self._writes(original, rows[0] if rows else None, bool(phase and phase.writes_v10), now)
            if isinstance(writes, str):
                return writes
            expected = [still_saved, reader.unchanged(rows)] if rows else [still_saved]
            if not dry_run and (await self.writer.apply(session, expected, writes)).missed:
                raise BusyError(f"another session is writing {'/'.join(original.key)!r}")
            return None

        return await self.database.attempt(put_back)

    def _writes(self, original: Original, row: Row | None, writes_v10: bool, now: datetime) -> list[Write] | str:
        kind, label = original.kind, V10 if original.format == V10 else V03
        if label == V10 and not writes_v10:
            return "it is in the 1.0 format, and the database is not contracted"
        if original.replaced_by is None:
            if row:
                return "another row now has its id"
            columns = (*PRIMARY_KEYS[kind], *CONTENT[kind], *REST[kind], "protocol_version")
            return [
                Insert(self.layout.tables[kind], columns, [(*original.key, *original.content, *original.rest, label)]),
                originals.removing(self.layout.records, [original.id]),
            ]
        if not row:
            return "its row has been deleted"
        if original.format == MIXED:
            return "it is half in each format, which no SDK can read"
        form = FORMATS[kind](self.encryption_keys, timezone.utc)
        try:
            parsed = form.parse(row)
            replacement = digest(form.parse(Row(row.key, None, label, None, original.content)).stored)
        except UnreadableRowError as error:
            return str(error)
        change = changes.Change(label, row.last_updated, original.content, restores=[original.id])
        if original.replaced_by not in map(digest, (parsed.stored, parsed.v10, form.to_v03(parsed.v10))):
            if not self.force:
                return "its row has changed since (--force replaces it, and saves it in turn)"
            change.original = Original(
                row.key, "restore", "replaced-by-force", parsed.format, replacement, as_columns(row.raw)
            )
        return changes.as_writes(self.layout, kind, [(row.key, change)], now)
