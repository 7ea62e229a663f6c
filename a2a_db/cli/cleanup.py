"""`cleanup`"""

from functools import partial

import click

from a2a_db.cli import flags, progress, running, schema
from a2a_db.options import BatchOptions


@click.command()
@flags.yes
@flags.keys
@flags.shared
def cleanup(yes: bool, encryption_keys: list[bytes]) -> None:
    """After the move: remove a2a-db's own tables and triggers, and leave a plain 1.x database.

    It reads every row first, and refuses while the agent still needs those tables or a2a_db.conversions.

    \b
    Example:
      a2a-db check cleanup && a2a-db cleanup --yes
    """
    from a2a_db.commands.cleanup import cleanup

    options = BatchOptions(encryption_keys=encryption_keys, progress=progress.show)
    running.run(partial(cleanup, options=options, yes=yes, confirm=running.question()), schema.show_changes)
