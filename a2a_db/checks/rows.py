"""What the counts of rows mean for the agent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from a2a_db.checks.findings import Finding, Level
from a2a_db.counting import counted
from a2a_db.names import Command, Phase
from a2a_db.schema.layout import Layout

IMPORT_NEEDED = "import-needed"
IMPORT_UNNEEDED = "import-unneeded"
V10_TOO_EARLY = "1.0-too-early"

ASSIGN_OWNERS = (
    "Give the unowned rows their owners with `a2a-db owners assign --from-csv FILE`. In place of the file, use "
    "--from-metadata KEY, or --all NAME if one caller made them all."
)


@dataclass(frozen=True)
class Totals:
    unowned: int
    v03: int
    v10: int
    # Scaled up from a sample.
    estimated: bool = False
    # Whether every row's content was read. A label alone can be wrong: 0.3 never changes it.
    by_content: bool = False

    def plain_v10(self, layout: Layout) -> bool:
        """Whether 1.x has these tables to itself, as after `cleanup`, or when it created them."""
        return bool(self.v10) and not (self.v03 or self.unowned or layout.is_enrolled)

    def rows_are(self, count: int) -> str:
        return "about " * self.estimated + counted(count, "row is", "rows are")


def of_rows(
    phase: Phase | None, totals: Totals, others: Sequence[Finding], command: Command | None = None
) -> list[Finding]:
    """`others` is what the other checks found, and `command` the step that the operator asked about by name."""
    findings = list(v10_too_early(phase, totals, command))
    if phase is not None:
        findings += _need_of_import(phase, totals, vetoed=any(other.code == IMPORT_NEEDED for other in others))
    return findings


def v10_too_early(phase: Phase | None, totals: Totals, command: Command | None = None) -> Iterator[Finding]:
    """It blocks the mixed fleet, but no command: `contract` and `rollback` are its remedies."""
    if totals.v10 and phase in (Phase.EXPANDED, Phase.COMPAT):
        yield Finding(
            Level.WARNING if command else Level.BLOCKER,
            V10_TOO_EARLY,
            f"{totals.rows_are(totals.v10).capitalize()} in the 1.0 format before `contract`, and 0.3 fails on "
            "that. A 1.x instance without the rolling stores or core_to_model_conversion writes such rows.",
            "If 0.3 still runs or may come back, give every 1.x instance the rolling stores, then run "
            "`a2a-db rollback`. If 0.3 is gone for good, run `a2a-db contract`.",
        )


def _need_of_import(phase: Phase, totals: Totals, *, vetoed: bool) -> Iterator[Finding]:
    needs = [
        (totals.unowned, "unowned", "you have assigned owners"),
        (totals.v03, "in the 0.3 format", "you have run `a2a-db contract`"),
    ]
    if needs := [need for need in needs if need[0]]:
        reasons = " and ".join(f"{totals.rows_are(count)} {what}" for count, what, _ in needs)
        remedy = f"Keep it until {' and '.join(remedy for *_, remedy in needs)}."
        yield Finding(Level.INFO, IMPORT_NEEDED, f"The agent needs a2a_db.conversions: {reasons}.", remedy)
    elif phase is not Phase.CONTRACTED or vetoed:
        return
    elif totals.by_content:
        message = "Every row is owned and in the 1.0 format."
        yield Finding(Level.INFO, IMPORT_UNNEEDED, message, "The agent may drop a2a_db.conversions.")
    else:
        message = "No row seems to be unowned or in the 0.3 format, but this command does not read their content."
        yield Finding(
            Level.INFO, "import-unknown", message, "Keep a2a_db.conversions until `a2a-db check` says that it may go."
        )
