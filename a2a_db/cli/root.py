"""Bare `a2a-db`, and the group that holds the commands."""

import click

from a2a_db.cli import flags, schema


class JourneyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=JourneyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@flags.shared
@flags.expanding
@click.version_option(package_name="a2a-db")
@click.pass_context
def root(context: click.Context) -> None:
    """Move a live A2A database from a2a-sdk 0.3 to 1.x, and back.

    With no command, this is `expand`, which is safe to run on every deploy.

    \b
    Example, step by step:
      a2a-db --database-url URL    1. add the new columns while 0.3 runs
      a2a-db migrate               2. prepare the rows, then deploy 1.x
      a2a-db contract              3. convert the rows when 0.3 is gone

    The options from --tasks-table to --verbose can also be set in the environment, as in A2A_DB_TASKS_TABLE.

    Exit codes: 0 done or safe, 1 failed, 2 wrong usage, 3 not safe yet, 4 done except for listed rows.
    """
    if context.invoked_subcommand is None:
        schema.run_expand("head")
