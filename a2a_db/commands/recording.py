"""Writing a run into the history. That is done as well as it can be, and never makes a command fail."""

import asyncio
import inspect
import logging
import os
import time
import uuid
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import partial, wraps
from importlib.metadata import version
from typing import Any, ParamSpec, TypeVar

from sqlalchemy import Table

from a2a_db import process
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.target import Target
from a2a_db.db.trouble import Trouble
from a2a_db.errors import A2ADBError, NotSafeError, UnreachableError
from a2a_db.records import history
from a2a_db.records.history import Ending
from a2a_db.records.tables import HISTORY
from a2a_db.schema.layout import Layout

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")

# Seconds to spend on one note in the history.
_PATIENCE = 3.0


@dataclass
class _Run:
    command: str
    options: dict[str, Any]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    started: float = field(default_factory=time.monotonic)
    # Set once the run has its row.
    place: tuple[Target, Table] | None = None
    beating: asyncio.Future[None] | None = None

    async def amend(self, **facts: Any) -> None:
        """On a connection of its own, since the command's is in use, or already closed."""
        if self.place:
            target, table = self.place
            with suppress(A2ADBError):
                async with connect(replace(target, deadline=min(target.deadline, _PATIENCE))) as database:
                    await database.write(partial(history.amend, table=table, run_id=self.id, **facts))

    async def keep_beating(self) -> None:
        while True:
            await asyncio.sleep(history.BEAT_INTERVAL)
            await self.amend()

    async def end(self, outcome: Ending | None, **result: Any) -> None:
        if self.beating:
            self.beating.cancel()
            await asyncio.wait([self.beating])
        if outcome:
            await self.amend(outcome=outcome.value, result=history.encode(result))


_current: ContextVar[_Run] = ContextVar(__name__)


def recorded(command: str) -> Callable[[Callable[P, Coroutine[Any, Any, T]]], Callable[P, Coroutine[Any, Any, T]]]:
    """Note how the command ends, if it got as far as `begin`."""

    def decorate(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, Coroutine[Any, Any, T]]:
        @wraps(function)
        async def run_and_record(*args: P.args, **kwargs: P.kwargs) -> T:
            run = _Run(command, dict(_options(function, inspect.signature(function).bind(*args, **kwargs).arguments)))
            token = _current.set(run)
            try:
                result = await function(*args, **kwargs)
            except BaseException as error:
                # The message of an unforeseen error could quote a row or a password.
                await run.end(
                    _ending(error), error=str(error) if isinstance(error, A2ADBError) else type(error).__name__
                )
                raise
            finally:
                _current.reset(token)
            await run.end(Ending.ROWS_LEFT if getattr(result, "exit_code", 0) else Ending.DONE, counts=_counts(result))
            return result

        return run_and_record

    return decorate


async def begin(database: Database, layout: Layout) -> None:
    """Called when a command has passed its preflight and is going to write. A second call does nothing."""
    run, table = _current.get(), layout.records.tables.history
    if run.place or run.options.get("dry_run") or HISTORY not in layout.records.present:
        return
    facts = {"tasks_table": layout.scope, "command": run.command, "options": history.encode(run.options)}
    who = {"os_user": process.user(), "host": process.host(), "pid": os.getpid(), "version": version("a2a-db")}
    try:
        await database.write(lambda s: history.add(s, table, run.id, time.monotonic() - run.started, **facts, **who))
    except Exception as error:
        if database.trouble(error) not in (Trouble.DENIED, Trouble.NOT_EXPANDED):
            raise
        log.warning("This run is not recorded in %s: %s.", HISTORY, database.describe(error))
    else:
        run.place, run.beating = (database.target, table), asyncio.ensure_future(run.keep_beating())


def _ending(error: BaseException) -> Ending | None:
    if isinstance(error, UnreachableError):
        # Trying once more would keep the command past its deadline.
        return None
    if isinstance(error, NotSafeError):
        return Ending.REFUSED
    return Ending.FAILED if isinstance(error, Exception) else Ending.STOPPED


def _options(owner: Any, values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The values that are not the defaults. Of a field that is kept out of its `repr`, only that it was given."""
    parameters = inspect.signature(owner).parameters
    secret = {item.name for item in fields(owner) if not item.repr} if is_dataclass(owner) else set()
    for name, value in values.items():
        if is_dataclass(value):
            yield from _options(type(value), vars(value))
        elif name == "database" or callable(value) or value in (parameters[name].default, (), [], {}):
            continue
        else:
            yield name, "(given)" if name in secret else value


def _counts(result: Any) -> dict[str, Any]:
    counts: dict[str, Any] = {
        name: {"read": tally.read, "changed": tally.changed, **tally.counts}
        for name, tally in getattr(result, "tables", {}).items()
    }
    if changes := getattr(result, "changes", None) or getattr(result, "schema_changes", None):
        counts["schema"] = {"changed": len(changes)}
    if hasattr(result, "count"):
        counts["originals"] = {"changed": result.count}
    return counts
