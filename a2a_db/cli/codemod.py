"""`codemod`"""

from __future__ import annotations

import sys
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from a2a_db.cli import flags, output, running
from a2a_db.counting import counted
from a2a_db.errors import UsageError

if TYPE_CHECKING:
    from a2a_db.codemod.results import Codemod

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--write", is_flag=True, help="Change the files. Without this, the diff is printed.")
@flags.as_json
@flags.verbose
def codemod(paths: tuple[str, ...], write: bool) -> None:
    """Rewrite an agent's source for a2a-sdk 1.x. It needs no database.

    It never imports or runs the code. Where it cannot be sure of a change, it lists the place and exits 4. It needs
    the extra `codemod`.

    \b
    Example:
      a2a-db codemod src pyproject.toml
      a2a-db codemod src pyproject.toml --write
    """
    running.report(partial(_convert, paths, write=write), _show)


def _convert(paths: tuple[str, ...], *, write: bool) -> Codemod:
    if not (find_spec("libcst") and find_spec("packaging")):
        raise UsageError(
            "The codemod needs the extra `codemod`. In a2a-db's folder, install it again as you did before, with "
            "`uv tool install '.[codemod]'` or `pip install '.[codemod]'`."
        )
    from a2a_db.codemod.project import codemod

    return codemod(paths, write=write)


def _show(result: Codemod) -> None:
    """Without --write, stdout holds only the diff, so that it can be saved as a patch."""
    say = partial(output.line, err=not result.written)
    for change in result.changes:
        if result.written:
            say(change.file, label="changed", colour="green")
        elif sys.stdout.isatty():
            for line in change.diff.rstrip("\n").split("\n"):
                click.secho(output.printable(line.rstrip("\r"), keep="\t"), fg=_DIFF_COLOURS.get(line[:1]))
        else:
            click.echo(change.diff.encode(errors="surrogateescape"), nl=False)
    for place in result.places:
        click.echo(
            output.printable(f"{place.file}:{place.line}: {place.reason} See {place.docs}"), err=not result.written
        )
    changed, places = len(result.changes), len(result.places)
    say(
        f"{changed:,} of {counted(result.files, 'Python file')} "
        f"{'changed' if result.written else 'would change'}. "
        f"{counted(places, 'place needs', 'places need')} a person."
    )
    output.next_step(result.next_step, err=not result.written)
