"""`contract` and `rollback`: each row to the other format, checked by converting it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from sqlalchemy import ColumnElement, true

from a2a_db.batch.job import Context, Outcome
from a2a_db.batch.rows import Key, Row
from a2a_db.db.backend import Backend
from a2a_db.db.table_info import TableInfo
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V03, V10
from a2a_db.formats.notes import REPAIRS, Note
from a2a_db.jobs.changes import Change, relabel
from a2a_db.jobs.columns import labelled
from a2a_db.jobs.content import ContentJob
from a2a_db.jobs.migrate import label_for_unreadable
from a2a_db.jobs.rows import Parsed, RowFormat, digest
from a2a_db.names import Kind, Phase
from a2a_db.records import originals
from a2a_db.records.originals import Original
from a2a_db.records.tables import ORIGINALS
from a2a_db.schema.layout import Layout


@dataclass
class Convert(ContentJob):
    to_v10: ClassVar[bool]
    # Look only at rows that have the other format's label.
    leftovers: bool = False
    # When the phase last moved. Checkpoints from before that say nothing about the rows now.
    since: datetime | None = None

    def wanted(self, backend: Backend, kind: Kind, table: TableInfo) -> ColumnElement[bool]:
        return labelled(table, v10=not self.to_v10) if self.leftovers else true()


@dataclass
class Contract(Convert):
    name = "contract"
    to_v10 = True
    phases = (Phase.CONTRACTING, Phase.CONTRACTED)
    # A push config table that agents share moves on with the last of them.
    with_push_configs: bool = True

    def kinds(self, layout: Layout) -> list[Kind]:
        return [kind for kind in layout.row_kinds if self.with_push_configs or kind is not Kind.PUSH]

    def judge(self, form: RowFormat, row: Row, parsed: Parsed, saved: Sequence[Original]) -> Change | None:
        if parsed.format == V10 and not parsed.notes & REPAIRS:
            return relabel(row, V10, parsed.last_updated)
        return self.rewrite(form, row, parsed, parsed.v10, V10, exact=form.to_v03(parsed.v10) == parsed.stored)

    def judge_unreadable(self, form: RowFormat, row: Row, reason: Note) -> Outcome[Change]:
        return self.set_aside(row, reason, label_for_unreadable(form, row))


@dataclass
class Rollback(Convert):
    name = "rollback"
    to_v10 = False
    phases = (Phase.ROLLING_BACK, Phase.COMPAT, Phase.EXPANDED)

    async def originals_for(self, context: Context, rows: Sequence[Row]) -> dict[Key, list[Original]]:
        saved: dict[Key, list[Original]] = {}
        records = context.layout.records
        c = records.tables.originals.c
        if ORIGINALS in records.present and await context.query(originals.of_agent(records, c.id).limit(1)):
            these = originals.of_tasks(context.backend, records, [row.key[0] for row in rows])
            statement = originals.of_agent(records).where(these, c.format == V03).order_by(c.id.desc())
            for original in originals.from_rows(await context.query(statement)):
                saved.setdefault(original.key, []).append(original)
        return saved

    def judge(self, form: RowFormat, row: Row, parsed: Parsed, saved: Sequence[Original]) -> Change | None:
        value = parsed.stored if parsed.format == V03 else form.to_v03(parsed.v10)
        if saved and (change := _undo(form, row, parsed, value, saved)):
            return change
        if parsed.format == V03:
            return relabel(row, V03, row.last_updated) if row.label == V10 else None
        exact = parsed.format == V10 and form.to_v10(row, value) == parsed.stored
        return self.rewrite(form, row, parsed, value, V03, exact=exact)

    def judge_unreadable(self, form: RowFormat, row: Row, reason: Note) -> Outcome[Change]:
        if reason != Note.TOO_LARGE and form.v03_reads(row):
            return Outcome(row.key, relabel(row, V03, row.last_updated) if row.label == V10 else None)
        return self.set_aside(row, reason, row.label)


def _undo(form: RowFormat, row: Row, parsed: Parsed, as_v03: Any, saved: Sequence[Original]) -> Change | None:
    """Go back through a row's originals, newest first, for as long as each is what the next replaced."""
    current = {digest(parsed.stored), digest(as_v03)}
    undone: list[Original] = []
    for original in saved:
        if original.replaced_by in current:
            try:
                current = {digest(form.parse(Row(row.key, None, V03, None, original.content)).stored)}
            except UnreadableRowError:
                break
            undone.append(original)
    if not undone:
        return None
    return Change(V03, parsed.last_updated, undone[-1].content, restores=[original.id for original in undone])
