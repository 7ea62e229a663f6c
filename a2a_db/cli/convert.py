"""`migrate`, `contract` and `rollback`"""

from functools import partial
from typing import Any

import click

from a2a_db.cli import flags, output, progress, running
from a2a_db.options import BatchOptions, GateOptions

_converting = flags.together(
    flags.gating,
    flags.yes,
    click.option("--quarantine", is_flag=True, help="Move rows that cannot be converted to the saved originals."),
    flags.batching,
    flags.reading,
    flags.shared,
)


@click.command()
@flags.batching
@flags.reading
@flags.shared
def migrate(**batch: Any) -> None:
    """Step 2: make the rows ready for 1.x, in the 0.3 format.

    It repairs the rows that 1.x would misread, and saves their originals. It also corrects a wrong protocol_version,
    and fills last_updated in tasks that have an owner. It is safe beside 0.3, and may be run any number of times.

    \b
    Example:
      a2a-db migrate --assume-timezone Europe/Berlin
    """
    from a2a_db.commands.migrate import migrate

    running.run(partial(migrate, options=BatchOptions(progress=progress.show, **batch)), output.rows_result)


@click.command()
@_converting
def contract(**arguments: Any) -> None:
    """Step 3: convert every row to 1.0, when no 0.3 instance is left.

    It watches for writes from 0.3, and asks you to confirm that 0.3 is gone. It then switches the rolling stores to
    1.0, watches for instances that have not switched, and converts the rows. From then on the database refuses
    inserts from 0.3. Take a backup first.

    \b
    Example:
      a2a-db contract --agent http://agent.internal:8000
    """
    from a2a_db.commands.contract import contract

    _run(contract, **arguments)


@click.command()
@_converting
def rollback(**arguments: Any) -> None:
    """Back from step 3: convert every row to 0.3 again.

    It asks you to confirm, switches the rolling stores to 0.3, and lets 0.3 insert again. It then watches for
    instances that still write 1.0, converts the rows, and restores the saved originals. Owners stay as they are. It
    works from any phase. Take a backup first.

    \b
    Example:
      a2a-db rollback --quiet-period 60
    """
    from a2a_db.commands.rollback import rollback

    _run(rollback, **arguments)


def _run(command: Any, quiet_period: float, agents: list[str], yes: bool, quarantine: bool, **batch: Any) -> None:
    confirm = running.question()
    gate = GateOptions(quiet_period, agents, yes, confirm, flags.agent_access())
    batch_options = BatchOptions(progress=progress.show, **batch)
    running.run(partial(command, options=batch_options, gate=gate, quarantine=quarantine), output.rows_result)
