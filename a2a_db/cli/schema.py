"""The commands that the SDK's tool also has."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from a2a_db.cli import flags, output, progress, running
from a2a_db.errors import NotSafeError, UnreachableError
from a2a_db.options import BatchOptions

if TYPE_CHECKING:
    from a2a_db.commands.current import Current
    from a2a_db.commands.expand import SchemaResult
    from a2a_db.db.target import Target

# Lets `-1` through as a revision.
_RELATIVE = {"ignore_unknown_options": True}


def _revision(context: click.Context, parameter: click.Parameter, value: str) -> str:
    if value.startswith("-") and not value[1:].isdecimal():
        raise click.NoSuchOption(value.partition("=")[0])
    return value


@click.command()
@flags.expanding
@flags.shared
def expand() -> None:
    """Step 1: add the 1.x columns, indexes and tables beside live traffic.

    It adds only what is missing. If nothing is missing, it takes no lock.

    \b
    Example:
      a2a-db expand --database-url postgresql://admin@db.internal/agents
    """
    run_expand("head")


@click.command(context_settings=_RELATIVE)
@click.argument("revision", default="head", callback=_revision)
@flags.expanding
@flags.shared
def upgrade(revision: str) -> None:
    """Expand up to REVISION. This is the SDK's name for `expand`.

    REVISION is head (the default), an id, +1 or, with --sql, FROM:TO.

    \b
    Example:
      a2a-db upgrade base:head --sql > expand.sql
    """
    run_expand(revision)


def run_expand(revision: str) -> None:
    from a2a_db.commands import expand

    given = flags.given()
    owner = given.get("legacy_owner", given.get("sdk_owner"))
    _run(
        expand.expand,
        expand.expand_script,
        revision=revision,
        legacy_owner=owner,
        create=given.get("create", False),
    )


@click.command(context_settings=_RELATIVE)
@click.argument("revision", default="base", callback=_revision)
@click.option("--force", is_flag=True, help="Go on even if owners or events are dropped, or 1.x was just active.")
@flags.replication_ready
@flags.sql
@flags.keys
@flags.shared
def downgrade(revision: str, force: bool, encryption_keys: list[bytes]) -> None:
    """Back from step 1: remove what expand added.

    REVISION is base (the default), an id, -1 or, with --sql, FROM:TO. It refuses while any row is in the 1.0
    format, even with --force.

    \b
    Example:
      a2a-db rollback && a2a-db downgrade
    """
    from a2a_db.commands import downgrade

    batch = BatchOptions(encryption_keys=encryption_keys, progress=progress.show)
    _run(downgrade.downgrade, downgrade.downgrade_script, revision=revision, force=force, options=batch)


def _run(command: Any, script: Any, **arguments: Any) -> None:
    if flags.given().get("sql"):
        running.run(partial(script, **arguments), lambda text: click.echo(text, nl=False))
    else:
        running.run(partial(command, **arguments), show_changes)


def show_changes(result: SchemaResult) -> None:
    for change in result.changes:
        output.line(change, label="done", colour="green")
    revisions = ", ".join(map(_stamp, result.revisions)) or "base"
    output.line(f"{result.database} is at {revisions}." + ("" if result.changes else " Nothing needed changing."))
    output.notices(result.notices)
    output.next_step(result.next_step)


def _stamp(revision: str) -> str:
    from a2a_db.declarations import head

    return f"{revision} (head)" if revision == head() else revision


@click.command()
@click.option("--check", is_flag=True, help="Exit 3 unless the named tables are really ready for 1.x.")
@click.option("--wait", type=flags.SECONDS, metavar="SECONDS", help="Like --check, but wait up to this long first.")
@flags.movable("--sql", is_flag=True, hidden=True, help="Accepted and ignored, as in the SDK's tool.")
@flags.shared
def current(check: bool, wait: float | None) -> None:
    """Print the schema's revision.

    \b
    Example, in an init container:
      a2a-db current --check --wait 300
    """
    from a2a_db.commands.current import current

    async def look(target: Target) -> Current:
        try:
            result = await current(target, wait=wait or 0)
        except UnreachableError as error:
            if wait is None:
                raise
            raise NotSafeError(str(error)) from None
        if (check or wait is not None) and not result.ready:
            raise NotSafeError(f"{result.database} lacks {', '.join(result.missing) or 'usable tables'}. Run `a2a-db`.")
        return result

    running.run(look, _show_current)


def _show_current(result: Current) -> None:
    # Scripts read stdout, so it holds just what the SDK's tool prints.
    for revision in result.revisions:
        output.line(_stamp(revision))
    if result.missing and result.revisions:
        output.line(f"the schema lacks {', '.join(result.missing)}.", label="Whatever the stamp says,", err=True)
    elif not result.revisions:
        output.line(f"No revision is stamped in {result.database}.", err=True)
    elif result.head not in result.revisions:
        output.line(f"The newest revision that this a2a-db knows is {result.head}.", err=True)
    output.next_step(result.next_step, err=True)
