"""`migrate`: label, date and repair each row, in the format that it has."""

from collections.abc import Sequence
from dataclasses import dataclass

from a2a_db.batch.job import Outcome
from a2a_db.formats import V03, V10
from a2a_db.formats.notes import REPAIRS
from a2a_db.jobs.changes import Change, relabel
from a2a_db.jobs.content import ContentJob
from a2a_db.jobs.rows import Parsed, Row, RowFormat
from a2a_db.records.originals import Original


@dataclass
class Migrate(ContentJob):
    name = "migrate"

    def judge(self, form: RowFormat, row: Row, parsed: Parsed, saved: Sequence[Original]) -> Change | None:
        if not parsed.notes & REPAIRS:
            return relabel(row, parsed.format, parsed.last_updated)
        if parsed.format == V10:
            return self.rewrite(form, row, parsed, parsed.v10, V10, exact=False)
        # A mixed row goes to 0.3, which every instance can read.
        return self.rewrite(form, row, parsed, form.to_v03(parsed.v10), V03, exact=False)

    def judge_unreadable(self, form: RowFormat, row: Row, reason: str) -> Outcome:
        return self.set_aside(row, reason, label_for_unreadable(form, row))


def label_for_unreadable(form: RowFormat, row: Row) -> str:
    """0.3, unless 1.x wrote the row: it may be able to read what we cannot, and goes by the label."""
    return V10 if row.label == V10 and not form.v03_reads(row) else V03
