"""`migrate`: label, date and repair rows in the format that they have, where 1.x would otherwise treat them wrongly.

1.x reads a row with no label as 0.3, and needs `last_updated` only for lists, which hold no unowned task.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from a2a_db.batch.job import Outcome
from a2a_db.batch.rows import Row
from a2a_db.formats import V03, V10
from a2a_db.formats.notes import REPAIRS, Note
from a2a_db.formats.timestamps import same_time
from a2a_db.jobs.changes import Change, relabel
from a2a_db.jobs.content import ContentJob
from a2a_db.jobs.rows import Parsed, RowFormat
from a2a_db.owners import ownership
from a2a_db.records.originals import Original


@dataclass
class Migrate(ContentJob):
    name = "migrate"

    def judge(self, form: RowFormat, row: Row, parsed: Parsed, saved: Sequence[Original]) -> Change | None:
        if not parsed.notes & REPAIRS:
            needed = needs_relabelling(row, parsed.notes, parsed.last_updated)
            return relabel(row, parsed.format, parsed.last_updated) if needed else None
        if parsed.format == V10:
            return self.rewrite(form, row, parsed, parsed.v10, V10, exact=False)
        # A mixed row goes to 0.3, which every instance can read.
        return self.rewrite(form, row, parsed, form.to_v03(parsed.v10), V03, exact=False)

    def judge_unreadable(self, form: RowFormat, row: Row, reason: Note) -> Outcome[Change]:
        return self.set_aside(row, reason, label_for_unreadable(form, row) if row.label == V10 else row.label)


def needs_relabelling(row: Row, notes: Collection[Note], last_updated: datetime | None) -> bool:
    is_misdated = not (ownership.is_unowned(row.owner) or same_time(row.last_updated, last_updated))
    return is_misdated or Note.WRONG_LABEL in notes


def label_for_unreadable(form: RowFormat, row: Row) -> str:
    """0.3, unless 1.x wrote the row: it may be able to read what we cannot, and goes by the label."""
    return V10 if row.label == V10 and not form.v03_reads(row) else V03
