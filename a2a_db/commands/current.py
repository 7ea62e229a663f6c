"""`a2a-db current`"""

import asyncio
import logging
import time
from dataclasses import dataclass

from a2a_db.db.connecting import connect
from a2a_db.db.target import Target
from a2a_db.declarations import head
from a2a_db.errors import UnreachableError
from a2a_db.names import Kind
from a2a_db.phases.advice import advise
from a2a_db.schema.inspection import look

log = logging.getLogger(__name__)


@dataclass
class Current:
    database: str
    revisions: list[str]
    head: str
    # Whether 1.x can run on the named tables, whatever the stamp says.
    ready: bool
    missing: list[str]
    next_step: str


async def current(target: Target, *, wait: float = 0) -> Current:
    """Read the stamp and the real schema. `wait` is how many seconds to wait for it to be ready."""
    give_up, reported = time.monotonic() + wait, ""
    while True:
        try:
            result = await _look(target)
            if result.ready or time.monotonic() >= give_up:
                return result
            reason = f"it lacks {', '.join(result.missing)}"
        except UnreachableError as error:
            if time.monotonic() >= give_up:
                raise
            reason = str(error)
        if reason != reported:
            reported = reason
            log.info("Waiting for the database: %s", reason)
        await asyncio.sleep(min(1, give_up - time.monotonic()))


async def _look(target: Target) -> Current:
    async with connect(target) as database:
        layout = await database.read(lambda session: look(session, target.tables))
        # A push config table that is missing beside others of its kind was probably named wrongly.
        misnamed = Kind.PUSH not in layout.tables and (layout.others[Kind.PUSH] or Kind.PUSH in layout.foreign)
        usable = Kind.TASKS in layout.tables and "context_id" in layout.tables[Kind.TASKS].columns
        missing = layout.missing()
        if layout.push_candidates:
            misnamed, missing = True, [*missing, f"a record of the push config table that belongs to {layout.scope}"]
        ready = usable and not layout.missing_columns() and not layout.missing_indexes() and not misnamed
        advice = "Run `a2a-db`." if missing else await advise(database, layout)
        return Current(database.address, layout.stamps, head(), bool(ready), missing, advice)
