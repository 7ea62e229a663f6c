"""What the counts of rows mean for the agent."""

from collections.abc import Iterator

from a2a_db.checks.findings import Finding, Level
from a2a_db.names import Phase


def of_rows(phase: Phase | None, *, unowned: int, v03: int, old_configs: int, estimated: bool) -> Iterator[Finding]:
    about = "about " if estimated else ""
    if old_configs and phase in (None, Phase.EXPANDED, Phase.COMPAT):
        message = (
            "A 1.x instance sends 1.0 payloads to every webhook, "
            f"including those of {about}{old_configs:,} push configs in the 0.3 format."
        )
        yield Finding(
            Level.WARNING, "webhook-payloads", message, "Have the receivers accept both before 1.x is deployed."
        )
    if phase is None:
        return
    reasons = [
        f"{about}{count:,} rows are {what}"
        for count, what in ((unowned, "unowned"), (v03, "in the 0.3 format"))
        if count
    ]
    remedies = [
        command for count, command in ((unowned, "`a2a-db owners assign`"), (v03, "`a2a-db contract`")) if count
    ]
    if reasons:
        message = f"The agent needs a2a_db.conversions: {' and '.join(reasons)}."
        yield Finding(Level.INFO, "import-needed", message, f"Keep it until after {' and '.join(remedies)}.")
    elif estimated:
        yield Finding(
            Level.INFO, "import-unknown", "The sample has no unowned or 0.3 row.", "`a2a-db check` reads every row."
        )
    elif phase is Phase.CONTRACTED:
        yield Finding(
            Level.INFO,
            "import-unneeded",
            "Every row is owned and in the 1.0 format.",
            "The agent may drop a2a_db.conversions.",
        )
