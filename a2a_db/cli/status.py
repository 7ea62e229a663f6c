"""`status`"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import click

from a2a_db.cli import flags, output, running

if TYPE_CHECKING:
    from a2a_db.commands.status import Status


@click.command()
@flags.shared
def status() -> None:
    """Show the phase, the rows, the fleet and the next step.

    Large tables are sampled, and their counts marked with ~.

    \b
    Example:
      a2a-db status --json
    """
    from a2a_db.commands.status import status

    running.run(status, _show)


def _show(result: Status) -> None:
    def field(label: str, text: str) -> None:
        output.line(text, label=label, indent=11)

    field("Database", result.database)
    since = f", since {result.phase_since:%Y-%m-%d %H:%M} UTC" if result.phase_since else ""
    field("Phase", f"{result.phase.value}{since}" if result.phase else "not expanded")
    completeness = "0.3"
    if result.phase:
        completeness = f"lacks {', '.join(result.missing)}" if result.missing else "complete"
    field(
        "Schema",
        f"{', '.join(result.revisions) or 'no stamp'}, {completeness}" + ", refuses inserts from 0.3" * result.guarded,
    )
    fleet = Counter((i.sdk_version, i.write_format) for i in {i.process: i for i in result.instances}.values())
    described = (f"{count} on a2a-sdk {version} writing {label}" for (version, label), count in sorted(fleet.items()))
    field("Instances", ", ".join(described) or "none seen (only the rolling stores report)")
    field(
        "Originals",
        f"{result.originals:,} saved, of which {result.quarantined:,} quarantined rows" if result.originals else "none",
    )
    for job in result.unfinished:
        field(
            "Progress",
            f"{job.job}: {job.done_rows:,} of {job.planned_rows:,} rows, last batch {job.seconds_ago:.0f} s ago",
        )
    rows = [
        [name, *(f"{'~' * c.estimated}{n:,}" for n in (c.rows, c.v10, c.v03, c.unowned, c.written_by_v03))]
        for name, c in result.tables.items()
    ]
    if rows:
        output.table(["table", "rows", "1.0", "0.3", "unowned", "last written by 0.3"], rows, right=range(1, 6))
    if any(counts.estimated for counts in result.tables.values()):
        output.line("~ is an estimate from a sample. `a2a-db check` counts exactly.", indent=2)
    output.findings(result.findings)
    output.next_step(result.next_step)
