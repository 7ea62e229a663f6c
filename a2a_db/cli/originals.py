"""`originals list`, `show`, `restore` and `purge`"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from a2a_db.cli import flags, output, running
from a2a_db.counting import counted

if TYPE_CHECKING:
    from a2a_db.commands.originals import Handled, Listing, Shown

_choosing = flags.together(
    click.argument("task_ids", nargs=-1, metavar="[TASK_ID]..."),
    click.option("--all", "everything", is_flag=True, help="Every original of this agent."),
)


@click.group()
@flags.shared
def originals() -> None:
    """Work with the saved originals of repaired and quarantined rows.

    \b
    Example:
      a2a-db originals list
    """


@originals.command("list")
@click.option("--limit", type=click.IntRange(min=1), default=100, metavar="N", help="The newest N. Default: 100.")
@flags.shared
def list_(limit: int) -> None:
    """List the newest originals, without their content.

    \b
    Example:
      a2a-db originals list --limit 1000 --json
    """
    from a2a_db.commands.originals import list_originals

    running.run(partial(list_originals, limit=limit), _show_listing)


def _show_listing(result: Listing) -> None:
    rows = [
        [
            e.task_id,
            e.config_id or "",
            f"{e.saved_at:%Y-%m-%d %H:%M}",
            e.saved_by,
            "quarantined: " * e.quarantined + e.reason,
        ]
        for e in result.originals
    ]
    if rows:
        output.table(["task", "push config", "saved (UTC)", "by", "reason"], rows)
    output.line(f"{len(rows):,} of {counted(result.total, 'original')}.")
    output.next_step(result.next_step)


@originals.command()
@click.argument("task_id")
@flags.keys
@flags.shared
def show(**arguments: Any) -> None:
    """Print the originals of a task and its push configs, content included.

    An encrypted push config is decrypted only if its key is given.

    \b
    Example:
      a2a-db originals show 3f2a9c1e-7b64-4d0a-9e55-0c8d1f6b2a47
    """
    from a2a_db.commands.originals import show_originals

    running.run(partial(show_originals, **arguments), _show_content)


def _show_content(result: list[Shown]) -> None:
    for original in result:
        what = "Task" if original.config_id is None else f"Push config {original.config_id} of task"
        output.line(f"{what} {original.task_id}, saved by {original.saved_by}: {original.reason}")
        for column, text in original.content.items():
            click.echo(f"  {column}: {output.printable('NULL' if text is None else text)}")
    output.next_step("`a2a-db originals restore TASK_ID` puts them back; `purge` deletes them.")


@originals.command()
@_choosing
@click.option("--force", is_flag=True, help="Also replace a row that has changed since, saving it first.")
@flags.allow_triggers
@flags.keys
@flags.shared
def restore(**arguments: Any) -> None:
    """Put originals back in place of their rows.

    \b
    Example:
      a2a-db originals restore 3f2a9c1e-7b64-4d0a-9e55-0c8d1f6b2a47
    """
    from a2a_db.commands.originals import restore_originals

    running.run(partial(restore_originals, **arguments), partial(_show_handled, "Restored"))


@originals.command()
@_choosing
@click.option("--orphans", is_flag=True, help="Only those of rows that have since been deleted.")
@click.option("--force", is_flag=True, help="Also delete quarantined rows, which exist nowhere else.")
@flags.shared
def purge(**arguments: Any) -> None:
    """Delete originals for good. Rollback then cannot restore them.

    \b
    Example, after deleting a user's tasks:
      a2a-db originals purge --orphans
    """
    from a2a_db.commands.originals import purge_originals

    running.run(partial(purge_originals, **arguments), partial(_show_handled, "Deleted"))


def _show_handled(verb: str, result: Handled) -> None:
    output.line(f"{verb} {counted(result.count, 'original')}.")
    for key, why in result.refused.items():
        output.line(f"{key}: {why}.", label="left", colour="red")
    output.next_step(result.next_step)


@originals.command()
@click.argument("path", metavar="FILE", type=click.Path(dir_okay=False))
@flags.shared
def export(path: str) -> None:
    """Write every original to a new file, content included, as one line of JSON each.

    \b
    Example:
      a2a-db originals export originals.jsonl
    """
    from a2a_db.commands.exports import export_originals

    running.run(partial(export_originals, path=path), partial(output.export, "original"))
