"""`history`"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import click

from a2a_db.cli import flags, output, running

if TYPE_CHECKING:
    from a2a_db.commands.history import History

_COLOURS = {"done": "green", "running": "blue", "rows-left": "yellow"}


@click.command()
@click.option("--limit", type=click.IntRange(1, 10**6), default=50, metavar="N", help="The newest N runs. Default: 50.")
@flags.shared
def history(limit: int) -> None:
    """Show who ran what, when, with which options, and how it ended.

    \b
    Example:
      a2a-db history --limit 10
    """
    from a2a_db.commands.history import history

    running.run(partial(history, limit=limit), _show)


def _show(result: History) -> None:
    for run in result.runs:
        took = f", {(run.ended_at - run.started_at).total_seconds():.1f} s" if run.ended_at else ""
        heading = f"{run.command}, {run.started_at:%Y-%m-%d %H:%M:%S} UTC{took}"
        output.line(heading, label=run.outcome.value, colour=_COLOURS.get(run.outcome.value, "red"), indent=10)
        details = [
            f"by {run.user}@{run.host}{f' as the role {run.role}' if run.role else ''}, with a2a-db {run.version}",
            ", ".join(f"{name}={value!r}" for name, value in run.options.items()),
            ", ".join(f"{name}: {counts['changed']:,} changed" for name, counts in run.counts.items()),
            *(run.error or "").splitlines(),
        ]
        for detail in filter(None, details):
            output.line(detail, indent=10)
    if not result.runs:
        output.line(f"No run is recorded in {result.database}.")
    output.next_step(result.next_step)
