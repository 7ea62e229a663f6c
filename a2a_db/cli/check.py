"""`check`"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from a2a_db.cli import flags, output, progress, running
from a2a_db.options import BatchOptions, GateOptions
from a2a_db.phases.advice import STEPS

if TYPE_CHECKING:
    from a2a_db.commands.check import Check


@click.command()
@click.argument("step", required=False, type=click.Choice(STEPS), metavar="[STEP]")
@flags.gating
@flags.workers
@flags.allow_triggers
@flags.reading
@flags.shared
def check(step: str | None, quiet_period: float, agents: list[str], **batch: Any) -> None:
    """Say whether the next step is safe. Reads every row, writes nothing.

    STEP is expand, migrate, contract, rollback or downgrade. Exit 3 means not yet; exit 4 means safe, except
    for the listed rows.

    \b
    Example:
      a2a-db check contract --agent http://agent.internal:8000
    """
    from a2a_db.commands.check import check

    batch_options = BatchOptions(progress=progress.show, **batch)
    gate = GateOptions(quiet_period, agents, access=flags.agent_access())
    running.run(partial(check, step=step, options=batch_options, gate=gate), _show)


def _show(result: Check) -> None:
    output.line(f"Checked {result.database}. Phase: {result.phase.value if result.phase else 'not expanded'}.")
    output.tallies(result.tables, "to convert")
    output.findings(result.findings)
    verdict = {0: "is safe.", 3: "is not safe yet.", 4: "is safe, except for the rows marked `decide`."}[
        result.exit_code
    ]
    output.line(verdict, label=result.step, colour="green" if result.safe else "red")
    output.next_step(result.next_step)
