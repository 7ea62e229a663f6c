"""`demo`"""

import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from a2a_db.cli import flags, output

_STEPS = (
    ("Look before touching anything.", "check"),
    ("Step 1, expand. 0.3 keeps serving.", "expand"),
    ("The revision is the one that the SDK's own tool knows.", "current"),
    ("Step 2, migrate. After this you would deploy 1.x beside 0.3.", "migrate"),
    ("Old tasks have no owner. This agent left one in their metadata.", "owners assign --from-metadata user"),
    (
        "Step 3, contract. No agent runs here, so there is nothing to wait for.",
        "contract --yes --quiet-period 0",
    ),
    ("Where things stand.", "status"),
    ("And all the way back.", "rollback --yes --quiet-period 0"),
    ("Dropping the owners needs --force.", "downgrade --force"),
)


@contextmanager
def _only_database(url: str) -> Iterator[None]:
    """The user's own URL, tables and key must not reach the demo."""
    saved = dict(os.environ)
    for name in saved:
        if name.startswith((flags.VARIABLE_PREFIX, "DATABASE_URL")):
            del os.environ[name]
    os.environ["DATABASE_URL"] = url
    try:
        yield
    finally:
        del os.environ["DATABASE_URL"]
        os.environ.update(saved)


@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Walk a temporary SQLite database through every step, and back.

    It needs no URL, and touches no database of yours.

    \b
    Example:
      a2a-db demo
    """
    import asyncio

    from a2a_db.commands.demo import TASKS, fill
    from a2a_db.db.target import Target

    with tempfile.TemporaryDirectory(prefix="a2a-db-") as folder:
        url = f"sqlite:///{Path(folder, 'demo.db')}"
        context.with_resource(_only_database(url))
        asyncio.run(fill(Target(url)))
        output.line(f"A temporary database holds {TASKS} tasks as a 0.3 agent stores them, a few of them untidy.")
        for comment, command in _STEPS:
            click.secho(f"\n# {comment}", dim=True)
            click.secho(f"$ a2a-db {command}", fg="cyan", bold=True)
            context.find_root().command.main(shlex.split(command), "a2a-db", standalone_mode=False)
    click.echo()
    output.next_step("Set DATABASE_URL to your own database, and run `a2a-db check`. It only reads.")
