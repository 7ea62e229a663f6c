"""What a job found and did in one table."""

from dataclasses import dataclass, field

# Ids that are kept for each note: of rows that were merely noted, and of rows that need a decision.
NOTED_IDS = 20
PROBLEM_IDS = 1000


@dataclass
class Rows:
    count: int = 0
    ids: list[str] = field(default_factory=list)


@dataclass
class Tally:
    read: int = 0
    changed: int = 0
    # The job's own counters, such as `originals_saved`.
    counts: dict[str, int] = field(default_factory=dict)
    notes: dict[str, Rows] = field(default_factory=dict)
    problems: dict[str, Rows] = field(default_factory=dict)

    def note(self, note: str, key: tuple[str, ...]) -> None:
        _add(self.notes, note, Rows(1, ["/".join(key)]), NOTED_IDS)

    def problem(self, note: str, key: tuple[str, ...]) -> None:
        _add(self.problems, note, Rows(1, ["/".join(key)]), PROBLEM_IDS)

    def add(self, other: "Tally") -> None:
        self.read += other.read
        self.changed += other.changed
        for name, number in other.counts.items():
            self.counts[name] = self.counts.get(name, 0) + number
        for note, rows in other.notes.items():
            _add(self.notes, note, rows, NOTED_IDS)
        for note, rows in other.problems.items():
            _add(self.problems, note, rows, PROBLEM_IDS)


def _add(groups: dict[str, Rows], note: str, rows: Rows, limit: int) -> None:
    known = groups.setdefault(note, Rows())
    known.count += rows.count
    known.ids += rows.ids[: limit - len(known.ids)]
