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
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from a2a_db.cli import flags, output, progress
from a2a_db.errors import A2ADBError, UsageError
from a2a_db.names import DEADLINE, PUSH_TABLE, TASKS_TABLE, Tables

if TYPE_CHECKING:
    from a2a_db.db.target import Target

T = TypeVar("T")


def run(command: Callable[[Target], Awaitable[T]], show: Callable[[T], None]) -> None:
    """Run a library function, print its result as text or JSON, and exit with its code."""
    import asyncio

    report(lambda: asyncio.run(_until_signalled(command, _target(flags.given()))), show)


def report(work: Callable[[], T], show: Callable[[T], None]) -> None:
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
    if given.get("as_json"):
        output.json(result)
    else:
        show(result)
    if code := getattr(result, "exit_code", 0):
        sys.exit(code)


def _target(given: dict[str, Any]) -> Target:
    if not (url := given.get("database_url", os.environ.get("DATABASE_URL"))):
        raise UsageError("No database given. Set DATABASE_URL, or pass --database-url.")
    from a2a_db.db.target import Target

    tables = Tables(
        given.get("tasks_table", TASKS_TABLE),
        given.get("push_table", PUSH_TABLE),
        given.get("schema") or None,
    )
    queue, replication_ready = not given.get("no_lock_queue"), bool(given.get("replication_ready"))
    return Target(url, tables, given.get("deadline", DEADLINE), queue, replication_ready)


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


def confirm(question: str) -> bool:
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
    if given.get("as_json"):
        output.json({"error": str(error), "exit_code": error.exit_code, "findings": getattr(error, "findings", [])})
    label = click.style("Not safe yet:" if error.exit_code == 3 else "Error:", fg="red", bold=True)
    click.echo(f"{label} {output.printable(str(error), keep=chr(10))}", err=True)
    sys.exit(error.exit_code)
