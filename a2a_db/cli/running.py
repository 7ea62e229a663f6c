"""Running a command: its target, logging, signals, and the one place where errors are printed."""

from __future__ import annotations

import logging
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from a2a_db.cli import flags, output, progress
from a2a_db.errors import A2ADBError, UsageError
from a2a_db.names import DEADLINE, Tables

if TYPE_CHECKING:
    from a2a_db.db.target import Target

T = TypeVar("T")


def run(command: Callable[[Target], Awaitable[T]], show: Callable[[T], None]) -> T:
    """Run a library function, print its result as text or JSON, and exit with its code."""
    import asyncio

    return report(lambda: asyncio.run(_until_signalled(command, _target(flags.given()))), show)


def report(work: Callable[[], T], show: Callable[[T], None]) -> T:
    """The same for work that needs no database."""
    given = flags.given()
    _set_up_logging(verbose=given.get("verbose", False))
    try:
        result = work()
    except A2ADBError as error:
        _fail(error, given)
    except Exception as error:
        # The message of an unforeseen error could quote a row or a password, so only its type is shown.
        problem = A2ADBError(f"Unexpected {type(error).__name__}. Running again is safe; -v shows where it arose.")
        _fail(problem.with_traceback(error.__traceback__), given)
    finally:
        progress.close()
    _aim(result)
    if given.get("as_json"):
        output.json(result)
    else:
        show(result)
    if code := getattr(result, "exit_code", 0):
        sys.exit(code)
    return result


def _aim(outcome: Any) -> None:
    """A suggested command without the options that were typed would work on another agent, or fail."""
    if hasattr(outcome, "next_step"):
        outcome.next_step = flags.repeated_in(outcome.next_step, with_url=True)
    if hasattr(outcome, "findings"):
        outcome.findings = [replace(found, remedy=flags.repeated_in(found.remedy)) for found in outcome.findings]
    if hasattr(outcome, "notices"):
        outcome.notices = [flags.repeated_in(notice) for notice in outcome.notices]


def _target(given: dict[str, Any]) -> Target:
    from a2a_db.db.target import Target

    names = {"tasks": "tasks_table", "push_configs": "push_table", "schema": "schema"}
    url, tables = _url(given), Tables(**{field: given[name] for field, name in names.items() if name in given})
    queue, replication_ready = not given.get("no_lock_queue"), bool(given.get("replication_ready"))
    return Target(url, tables, given.get("deadline", DEADLINE), queue, replication_ready)


def _url(given: dict[str, Any]) -> str:
    url, file = os.environ.get("DATABASE_URL"), os.environ.get("DATABASE_URL_FILE")
    if "database_url" in given:
        url = given["database_url"]
    elif url and file:
        raise UsageError("Both DATABASE_URL and DATABASE_URL_FILE are set. Unset one of them.")
    elif file:
        try:
            url = Path(file).read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            # The variable may hold the URL itself by mistake, so its value is not shown.
            cause = getattr(error, "strerror", "it is not UTF-8 text")
            raise UsageError(f"The file in DATABASE_URL_FILE cannot be read: {cause}.") from None
    if not url:
        raise UsageError("No database given. Set DATABASE_URL or DATABASE_URL_FILE, or pass --database-url.")
    return url


async def _until_signalled(command: Callable[[Target], Awaitable[T]], target: Target) -> T:
    import asyncio

    task = asyncio.ensure_future(command(target))
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    try:
        return await task
    except (asyncio.CancelledError, click.Abort):
        raise A2ADBError("Stopped. Nothing is lost; run the same command again to resume.") from None


def question() -> Callable[[str], bool] | None:
    """A way to ask the operator, if there is a terminal."""
    return _confirm if sys.stdin and sys.stdin.isatty() else None


def _confirm(question: str) -> bool:
    # The event loop is blocked while the prompt waits, so it would not see Ctrl-C.
    loop_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return click.confirm(question, err=True)
    finally:
        signal.signal(signal.SIGINT, loop_handler)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        progress.close()
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(output.printable(prefix + record.getMessage(), keep="\n\t"), err=True)


def _set_up_logging(*, verbose: bool) -> None:
    logger = logging.getLogger("a2a_db")
    logger.handlers[:] = [_Handler()]
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
    # Drivers pass on the server's warnings, and pools log lost connections; either may quote a value.
    warnings.simplefilter("ignore")
    logging.lastResort = logging.NullHandler()


def _fail(error: A2ADBError, given: dict[str, Any]) -> NoReturn:
    progress.close()
    if given.get("verbose"):
        click.echo(
            "Traceback (most recent call last):\n" + "".join(traceback.format_tb(error.__traceback__)),
            err=True,
            nl=False,
        )
    _aim(error)
    message = flags.repeated_in(str(error))
    if given.get("as_json"):
        output.json({"error": message, "exit_code": error.exit_code, "findings": getattr(error, "findings", [])})
    label = click.style("Not safe yet:" if error.exit_code == 3 else "Error:", fg="red", bold=True)
    click.echo(f"{label} {output.printable(message, keep=chr(10))}", err=True)
    sys.exit(error.exit_code)
