"""Options that several commands take. Those in `given()` may stand before or after the command's name."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from a2a_db.command_lines import aimed_at
from a2a_db.names import DEADLINE, PUSH_TABLE, QUIET_PERIOD, TASKS_TABLE
from a2a_db.options import AgentAccess

F = TypeVar("F", bound=Callable[..., Any])
VARIABLE_PREFIX = "A2A_DB_"
_FROM_ENVIRONMENT = f"{__name__}.environment"
_READING = f"{__name__}.reading"
KEY_VARIABLE = "A2A_DB_ENCRYPTION_KEY"
HEADERS_VARIABLE = "A2A_DB_AGENT_HEADERS"


def _number(text: str | float) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(text)) < math.inf:
            return number
    raise click.BadParameter(f"{text!r} is not a number of 0 or more.")


def _rate(text: str) -> float:
    if not (rate := _number(text)):
        raise click.BadParameter("it must be above 0. For no limit, leave the option out.")
    return rate


SECONDS = click.types.FuncParamType(_number)


def given() -> dict[str, Any]:
    """The values of the movable options, wherever they stood."""
    context = click.get_current_context()
    values: dict[str, tuple[str, Any]] = context.meta.get(__name__, {})
    for name, (flag, _) in values.items():
        # Running a command for real because its `--sql` was ignored would be the worst of surprises.
        ignored_by_the_sdk = name == "sdk_owner" and context.command.name in ("current", "downgrade")
        if not ignored_by_the_sdk and all(parameter.name != name for parameter in context.command.params):
            raise click.UsageError(f"{flag} does not apply to `{context.command_path}`.")
    return {**context.meta.get(_FROM_ENVIRONMENT, {}), **{name: value for name, (_, value) in values.items()}}


def repeated_in(text: str, *, with_url: bool = False) -> str:
    """Have each command that the text suggests work on the same tables, and read their rows in the same way."""
    context = click.get_current_context()
    commands: dict[str, click.Command] = getattr(context.find_root().command, "commands", {})
    for flag, words in context.meta.get(_READING, {}).items():
        takers = [name for name, command in commands.items() if any(flag in p.opts for p in command.params)]
        text = aimed_at(text, words, only=takers)
    values: dict[str, tuple[str, Any]] = context.meta.get(__name__, {})
    chosen = [word for name in ("schema", "tasks_table", "push_table") for word in values.get(name, ())]
    # A URL may hold a password.
    return aimed_at(text, [*chosen, "--database-url", "URL"] if with_url and "database_url" in values else chosen)


def _remember_reading(context: click.Context, parameter: click.Parameter, *values: object) -> None:
    if context.get_parameter_source(parameter.name or "") is ParameterSource.COMMANDLINE:
        flag = parameter.opts[0]
        context.meta.setdefault(_READING, {})[flag] = [word for value in values for word in (flag, str(value))]


def agent_access() -> AgentAccess:
    values = given()
    lines = values.get("headers") or os.environ.get(HEADERS_VARIABLE, "").splitlines()
    pairs = [line.partition(":") for line in lines if line.strip()]
    if not all(colon for _, colon, _ in pairs):
        raise click.UsageError("A header must be written as `Name: value`.")
    headers = {name.strip(): value.strip() for name, _, value in pairs}
    return AgentAccess(headers, values.get("ca_file"), values.get("card_path"))


def _remember(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    # As in the SDK's tool, an empty value is the same as none. Only with our own option is '' an owner.
    if value == "" and parameter.name != "legacy_owner":
        return
    source = context.get_parameter_source(parameter.name or "")
    if source is ParameterSource.COMMANDLINE:
        context.meta.setdefault(__name__, {})[parameter.name] = (parameter.opts[0], value)
    elif source is ParameterSource.ENVIRONMENT:
        context.meta.setdefault(_FROM_ENVIRONMENT, {})[parameter.name] = value


def movable(*names: str, **settings: Any) -> Callable[[F], F]:
    return click.option(*names, expose_value=False, callback=_remember, **settings)


def _setting(*names: str, **settings: Any) -> Callable[[F], F]:
    """A movable option that may also come from the environment: --tasks-table from A2A_DB_TASKS_TABLE."""
    long_name = next(name for name in names if name.startswith("--"))
    return movable(*names, envvar=VARIABLE_PREFIX + long_name[2:].upper().replace("-", "_"), **settings)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _zone(context: click.Context, parameter: click.Parameter, name: str) -> tzinfo:
    _remember_reading(context, parameter, name)
    if name.upper() in ("UTC", "Z"):
        return timezone.utc
    from datetime import datetime
    from zoneinfo import ZoneInfo, available_timezones

    try:
        if name[:1] in ("+", "-"):
            return timezone(datetime.strptime(name, "%z").utcoffset() or timedelta())
        return ZoneInfo({known.lower(): known for known in available_timezones()}[name.lower()])
    except (KeyError, ValueError):
        raise click.BadParameter(f"{name!r} is no time zone. Write it as Europe/Berlin or +02:00.") from None


def _keys(context: click.Context, parameter: click.Parameter, files: tuple[Path, ...]) -> list[bytes]:
    _remember_reading(context, parameter, *files)
    texts = [file.read_bytes().removeprefix(b"\xef\xbb\xbf") for file in files] or [
        os.fsencode(os.environ.get(KEY_VARIABLE, ""))
    ]
    return [key for text in texts for key in text.split()]


verbose = _setting("-v", "--verbose", is_flag=True, help="Log each schema statement, and show tracebacks.")
as_json = _setting("--json", "as_json", is_flag=True, help="Print the result as JSON.")
shared = together(
    movable(
        "--database-url", metavar="URL", help="The database. Default: $DATABASE_URL, or the file in $DATABASE_URL_FILE."
    ),
    _setting("--tasks-table", metavar="NAME", help=f"The agent's table of tasks. Default: {TASKS_TABLE}."),
    _setting(
        "--push-notification-configs-table",
        "push_table",
        metavar="NAME",
        help=f"Its table of push configs. Default: the one that it was expanded with, or else {PUSH_TABLE}.",
    ),
    _setting("--schema", metavar="NAME", help="The schema of the tables. Default: the connection's own."),
    _setting(
        "--deadline",
        type=SECONDS,
        metavar="SECONDS",
        help=f"How long to retry for a lock or a lost connection. Default: {DEADLINE:g}.",
    ),
    _setting(
        "--no-lock-queue",
        is_flag=True,
        help="MySQL, MariaDB: never wait in line for a busy table, which could fail a live save.",
    ),
    as_json,
    verbose,
)
replication_ready = movable(
    "--replication-ready", is_flag=True, help="Confirm that the other side of a logical replication is changed."
)
sql = movable("--sql", is_flag=True, help="Print a script for the database's own client, and change nothing.")
expanding = together(
    movable(
        "--legacy-owner",
        metavar="NAME",
        help="The owner of the rows that 0.3 writes. Default: none. With '', anonymous callers can list them.",
    ),
    movable(
        "--add_columns_owner_last_updated-default-owner",
        "sdk_owner",
        metavar="NAME",
        help="The SDK's name for --legacy-owner. An empty value is ignored, as in the SDK.",
    ),
    movable("--create", is_flag=True, help="Create missing tables even though the database has other A2A tables."),
    replication_ready,
    sql,
)
keys = click.option(
    "--encryption-key-file",
    "encryption_keys",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=_keys,
    help=f"A file with the key of encrypted push configs. Repeatable. Default: ${KEY_VARIABLE}.",
)
yes = click.option("--yes", is_flag=True, help="Do not ask for confirmation. Every other check still applies.")
workers = click.option("--workers", type=click.IntRange(1, 64), metavar="N", help="Processes to use. Default: 2.")
allow_triggers = click.option(
    "--allow-triggers", is_flag=True, help="Go on although a trigger changes columns of your own in each row."
)
reading = together(
    keys,
    click.option(
        "--assume-timezone",
        default="UTC",
        metavar="ZONE",
        callback=_zone,
        help="The time zone of timestamps that have none. Default: UTC.",
    ),
)
batching = together(
    click.option("--dry-run", is_flag=True, help="Report what would change, and write nothing."),
    workers,
    allow_triggers,
    click.option(
        "--max-rate",
        type=_rate,
        metavar="ROWS",
        help="Read at most this many rows a second, in all workers together.",
    ),
    click.option("--max-replica-lag", type=SECONDS, metavar="SECONDS", help="Pause while a replica lags by more."),
    click.option(
        "--replica-url",
        "replica_urls",
        multiple=True,
        metavar="URL",
        help="A replica to watch. Repeatable. --max-replica-lag needs it on MySQL and MariaDB.",
    ),
)
gating = together(
    click.option(
        "--quiet-period",
        type=SECONDS,
        default=QUIET_PERIOD,
        metavar="SECONDS",
        help=f"How long each watch for unwanted writes lasts. Default: {QUIET_PERIOD:g}.",
    ),
    click.option(
        "--agent",
        "agents",
        multiple=True,
        metavar="URL",
        help="Ask every address of this agent which release it runs. Repeatable.",
    ),
    movable(
        "--header",
        "headers",
        multiple=True,
        metavar="'NAME: VALUE'",
        help=f"Send this to each agent. Repeatable. Default: ${HEADERS_VARIABLE}, one to a line.",
    ),
    movable("--ca-file", metavar="FILE", help="Also trust this authority for the agents' certificates."),
    movable("--card-path", metavar="PATH", help="Where the agents serve their card. Default: the usual paths."),
)
