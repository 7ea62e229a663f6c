"""`check`"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from a2a_db.cli import flags, output, progress, running
from a2a_db.counting import counted
from a2a_db.names import STEPS
from a2a_db.options import BatchOptions, GateOptions

if TYPE_CHECKING:
    from a2a_db.checks.costs import Cost
    from a2a_db.commands.check import Check


@click.command()
@click.argument("step", required=False, type=click.Choice((*STEPS[:2], "deploy", *STEPS[2:])), metavar="[STEP]")
@flags.gating
@click.option(
    "--old-agent", "old_agents", multiple=True, metavar="URL", help="For deploy: a 0.3 instance to compare cards with."
)
@flags.workers
@flags.allow_triggers
@flags.reading
@flags.replication_ready
@flags.shared
def check(step: str | None, quiet_period: float, agents: list[str], old_agents: list[str], **batch: Any) -> None:
    """Say whether the next step is safe. Reads every row, writes nothing.

    STEP is expand, migrate, deploy, contract, rollback, downgrade or cleanup. Exit 3 means not yet; exit 4 means safe,
    except for the listed rows. `check deploy` asks one new instance, before it takes traffic, whether it is safe
    beside 0.3. It sends only reads.

    \b
    Example:
      a2a-db check deploy --agent http://canary.internal:8000 --old-agent http://agent.internal:8000
      a2a-db check contract --agent http://agent.internal:8000
    """
    from a2a_db.commands.check import check
    from a2a_db.commands.check_deploy import check_deploy

    batch_options = BatchOptions(progress=progress.show, **batch)
    gate = GateOptions(quiet_period, agents, access=flags.agent_access())
    if step == "deploy":
        running.run(partial(check_deploy, gate=gate, old_agents=old_agents, options=batch_options), _show)
    elif old_agents:
        raise click.UsageError("--old-agent applies only to `check deploy`.")
    else:
        running.run(partial(check, step=step, options=batch_options, gate=gate), _show)


def _in_words(cost: Cost) -> str:
    from rich.filesize import decimal

    span = next(
        f"{cost.seconds / size:.0f} {unit}"
        for size, unit in ((3600, "hours"), (60, "minutes"), (1, "s"))
        if cost.seconds >= 3 * size or size == 1
    )
    sizes = [
        f"{decimal(size)} of {what}"
        for size, what in ((cost.log_bytes, "log"), (cost.disk_bytes, "extra disk"))
        if size
    ]
    worst = f" The disk must have room for {decimal(cost.most_disk_bytes)} if a long transaction holds back vacuum."
    likely = f"{counted(cost.rows_to_write, 'row')} to write: about {', '.join([span, *sizes])}."
    return likely + worst * (cost.most_disk_bytes > cost.disk_bytes)


def _show(result: Check) -> None:
    output.line(f"Checked {result.database}. Phase: {result.phase.value if result.phase else 'not expanded'}.")
    output.tallies(result.tables, "to convert")
    if result.cost:
        output.line(_in_words(result.cost), label="cost")
    output.findings(result.findings)
    verdict = {0: "is safe.", 3: "is not safe yet.", 4: "is safe, except for the rows marked `decide`."}[
        result.exit_code
    ]
    output.line(verdict, label=result.step, colour="green" if result.safe else "red")
    output.next_step(result.next_step)
