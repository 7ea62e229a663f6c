"""`status`"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from a2a_db.cli import flags, output, running
from a2a_db.counting import counted
from a2a_db.errors import NotSafeError

if TYPE_CHECKING:
    from a2a_db.commands.overview import Agent, Overview
    from a2a_db.commands.status import Status


@click.command()
@click.option("--all", "everyone", is_flag=True, help="Every agent, in every schema that the role can see.")
@click.option("--check", is_flag=True, help="Exit 3 on any warning or blocker.")
@click.option("--prometheus", is_flag=True, help="Print the status as Prometheus metrics.")
@flags.shared
def status(everyone: bool, check: bool, prometheus: bool) -> None:
    """Show the phase, the rows, the fleet and the next step.

    Large tables are sampled, and their counts marked with ~.

    \b
    Example:
      a2a-db status --all --check
    """
    from a2a_db.commands.overview import Agent, status_of_all
    from a2a_db.commands.status import status

    if prometheus and flags.given().get("as_json"):
        raise click.UsageError("Give either --prometheus or --json.")
    result: Status | Overview
    if everyone:
        result = running.run(status_of_all, lambda all_: _metrics(all_.agents) if prometheus else _show_all(all_))
    else:
        result = running.run(
            status, lambda s: _metrics([Agent(s.schema, s.tasks_table, s)]) if prometheus else _show(s)
        )
    if check and result.needs_attention:
        sys.exit(NotSafeError.exit_code)


def _metrics(agents: list[Agent]) -> None:
    from a2a_db.cli import metrics

    click.echo(metrics.render(agents), nl=False)


def _show_all(result: Overview) -> None:
    output.line(result.database, label="Database", indent=11)
    for agent in result.agents:
        click.echo()
        output.line(".".join(filter(None, (agent.schema, agent.tasks_table))), label="Agent", indent=11)
        if agent.status:
            _show_agent(agent.status)
        else:
            output.line(agent.error or "", label="Error", colour="red", indent=11)
    click.echo()
    output.next_step(result.next_step)


def _show(result: Status) -> None:
    output.line(result.database, label="Database", indent=11)
    _show_agent(result)
    output.next_step(result.next_step)


def _show_agent(result: Status) -> None:
    def field(label: str, text: str) -> None:
        output.line(text, label=label, indent=11)

    since = f", since {result.phase_since:%Y-%m-%d %H:%M} UTC" if result.phase_since else ""
    field("Phase", f"{result.phase.value}{since}" if result.phase else "not expanded")
    completeness = "0.3"
    if result.phase:
        completeness = f"lacks {', '.join(result.missing)}" if result.missing else "complete"
    field(
        "Schema",
        f"{', '.join(result.revisions) or 'no stamp'}, {completeness}" + ", refuses inserts from 0.3" * result.guarded,
    )
    described = (
        f"{count} on a2a-sdk {version} writing {label}" for (version, label), count in sorted(result.fleet.items())
    )
    field("Instances", ", ".join(described) or "none seen (only the rolling stores report)")
    saved = f"{result.originals:,} saved, of which {counted(result.quarantined, 'quarantined row')}"
    field("Originals", saved if result.originals else "none")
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
