"""What a job found and did in one table."""

from dataclasses import astuple, dataclass, field
from enum import Enum

from a2a_db.formats.notes import Note

# Ids that are kept for each kind: of rows that were merely noted, and of rows that need a decision.
NOTED_IDS = 20
PROBLEM_IDS = 1000


class Count(str, Enum):
    # The format that a row was found in.
    V03 = "0.3"
    V10 = "1.0"
    MIXED = "mixed"

    UNLABELLED = "unlabelled"
    UNOWNED = "unowned"

    # What was written.
    REWRITTEN = "rewritten"
    RESTORED = "restored"
    ORIGINALS_SAVED = "originals_saved"
    QUARANTINED = "quarantined"
    WEBHOOKS_SET_ASIDE = "webhooks_set_aside"


@dataclass
class Rows:
    count: int = 0
    ids: list[str] = field(default_factory=list)


@dataclass
class Tally:
    """The keys are the values of `Count` and `Note`, as they appear in the JSON output."""

    read: int = 0
    changed: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    notes: dict[str, Rows] = field(default_factory=dict)
    problems: dict[str, Rows] = field(default_factory=dict)

    def count(self, counter: Count, rows: int = 1) -> None:
        self.counts[counter.value] = self.counts.get(counter.value, 0) + rows

    def note(self, note: Note, key: tuple[str, ...]) -> None:
        _add(self.notes, note.value, Rows(1, ["/".join(key)]), NOTED_IDS)

    def problem(self, note: Note, key: tuple[str, ...]) -> None:
        _add(self.problems, note.value, Rows(1, ["/".join(key)]), PROBLEM_IDS)

    def add(self, other: "Tally") -> None:
        self.read += other.read
        self.changed += other.changed
        for name, number in other.counts.items():
            self.counts[name] = self.counts.get(name, 0) + number
        for kind, rows in other.notes.items():
            _add(self.notes, kind, rows, NOTED_IDS)
        for kind, rows in other.problems.items():
            _add(self.problems, kind, rows, PROBLEM_IDS)

    def __add__(self, other: "Tally") -> "Tally":
        total = Tally()
        total.add(self)
        total.add(other)
        return total


@dataclass(frozen=True)
class Work:
    """How much a step would write. The sizes are those of the content as text."""

    rows: int = 0
    # How large those rows are now, and the content and originals that would be sent.
    row_bytes: int = 0
    sent_bytes: int = 0
    # The originals alone.
    saved_bytes: int = 0
    # About what the new versions of the rows and the originals take where the server compresses them.
    compressed_bytes: int = 0

    def __add__(self, other: "Work") -> "Work":
        return Work(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


def _add(groups: dict[str, Rows], kind: str, rows: Rows, limit: int) -> None:
    """A row that was read twice counts once, as far as the lists of ids can show it."""
    known = groups.setdefault(kind, Rows())
    listed = set(known.ids) if len(rows.ids) > 1 else known.ids
    new = [id_ for id_ in rows.ids if id_ not in listed]
    known.count += rows.count - (len(rows.ids) - len(new))
    known.ids += new[: limit - len(known.ids)]
