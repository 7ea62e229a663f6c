"""What the results of commands share."""

from dataclasses import dataclass, field

from a2a_db.batch.runner import Run
from a2a_db.batch.tally import Tally
from a2a_db.names import Phase
from a2a_db.schema.layout import Layout


@dataclass(kw_only=True)
class RowsResult:
    """The result of a command that works through rows."""

    command: str
    database: str
    dry_run: bool
    phase: Phase | None
    # By table name.
    tables: dict[str, Tally]
    seconds: float
    schema_changes: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    next_step: str

    def __post_init__(self) -> None:
        if self.dry_run:
            self.next_step = "Run it without --dry-run."

    @property
    def exit_code(self) -> int:
        return 4 if undecided(self.tables) else 0


def by_table(layout: Layout, run: Run) -> dict[str, Tally]:
    return {layout.name(kind): tally for kind, tally in run.tallies.items()}


def undecided(tables: dict[str, Tally]) -> int:
    return sum(rows.count for tally in tables.values() for rows in tally.problems.values())


def after_deciding(tables: dict[str, Tally], command: str, advice: str) -> str:
    """The next step, led by the undecided rows if there are any. `command` is the one that can quarantine them."""
    if not undecided(tables):
        return advice
    aside = f"move them aside with `a2a-db {command} --quarantine`"
    return f"Decide on the listed rows: mend or delete them, or {aside}. {advice}"
