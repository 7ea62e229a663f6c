"""`owners` and `owners assign`"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from a2a_db.cli import flags, output, progress, running
from a2a_db.options import BatchOptions

if TYPE_CHECKING:
    from a2a_db.commands.owners import Owners

_SHOWN = 20
_SPECIAL = {None: "(unowned)", "": "(anonymous)"}


@click.group(invoke_without_command=True)
@flags.shared
@click.pass_context
def owners(context: click.Context) -> None:
    """Count tasks by owner, or give old tasks their owners.

    0.3 recorded no owners, so old tasks are unowned. Anyone who has such a task's id can reach it, as on 0.3, but it
    appears in nobody's list of tasks.

    \b
    Example:
      a2a-db owners
    """
    if context.invoked_subcommand is None:
        from a2a_db.commands.owners import count_owners

        running.run(count_owners, _show)


def _show(result: Owners) -> None:
    rows: list[list[str | int]] = [
        [_SPECIAL.get(e.owner) or e.owner or "", e.tasks, e.push_configs] for e in result.owners[:_SHOWN]
    ]
    output.table(["owner", "tasks", "push configs"], rows, right=(1, 2))
    if len(result.owners) > _SHOWN:
        output.line(f"and {len(result.owners) - _SHOWN:,} more, which --json lists", indent=2)
    output.next_step(result.next_step)


@owners.command()
@click.option(
    "--all",
    "everyone",
    metavar="NAME",
    help="One owner for every task, including those that 0.3 makes later. '' is the anonymous caller.",
)
@click.option("--from-metadata", metavar="KEY", help="Take each task's owner from this key in its metadata.")
@click.option(
    "--from-csv",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take owners from a CSV file with the columns task_id or context_id, and owner.",
)
@click.option("--overwrite", is_flag=True, help="Also change tasks that have an owner. --undo reverses that.")
@click.option("--undo", is_flag=True, help="Put back the owners that the last --overwrite replaced.")
@flags.batching
@flags.shared
def assign(
    everyone: str | None, from_metadata: str | None, from_csv: Path | None, overwrite: bool, undo: bool, **batch: Any
) -> None:
    """Give unowned tasks an owner, with their push configs, versions and events.

    From then on only that caller can reach the task.

    \b
    Example:
      a2a-db owners assign --from-metadata adk_user_id --dry-run
    """
    from a2a_db.commands.owners import assign_owners

    sources: dict[str, Any] = {"everyone": everyone, "from_metadata": from_metadata, "from_csv": from_csv}
    command = partial(
        assign_owners, options=BatchOptions(progress=progress.show, **batch), overwrite=overwrite, undo=undo, **sources
    )
    running.run(command, output.rows_result)


@owners.command()
@click.argument("path", metavar="FILE", type=click.Path(dir_okay=False))
@flags.shared
def export(path: str) -> None:
    """Write each task's owner to a new CSV file, as `owners assign --from-csv` reads it.

    \b
    Example:
      a2a-db owners export owners.csv
    """
    from a2a_db.commands.exports import export_owners

    running.run(partial(export_owners, path=path), partial(output.export, "owner"))
