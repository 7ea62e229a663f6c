"""`a2a-db rollback`"""

import time
from dataclasses import dataclass

from a2a_db.checks.situation import Situation
from a2a_db.commands import converting, recording
from a2a_db.commands.results import RowsResult, after_deciding, by_table, undecided
from a2a_db.counting import counted
from a2a_db.db.connecting import connect
from a2a_db.db.target import Target
from a2a_db.formats.notes import Note
from a2a_db.names import Command
from a2a_db.options import BatchOptions, GateOptions
from a2a_db.phases import backward
from a2a_db.phases.advice import BACK_TO_V03
from a2a_db.schema import inspection
from a2a_db.schema.phase import current_phase


@dataclass(kw_only=True)
class RollbackResult(RowsResult):
    readable_by_v03: bool


@recording.recorded("rollback")
async def rollback(
    target: Target, options: BatchOptions | None = None, gate: GateOptions | None = None, *, quarantine: bool = False
) -> RollbackResult:
    """Lift the guard, switch writers to 0.3, convert every row back, and restore the saved originals."""
    options, started = options or BatchOptions(), time.monotonic()
    async with connect(target) as database:
        layout = await inspection.load(database, expanded=True)
        situation = Situation(database, layout, Command.ROLLBACK, options, quarantine)
        world = await converting.run(backward.rollback, situation, gate or GateOptions())
        layout = world.layout
        phase, run = await current_phase(database, layout), world.rows
        tables = by_table(layout, run)
        unreadable = undecided(tables) - sum(
            t.problems[Note.ID_TAKEN].count for t in tables.values() if Note.ID_TAKEN in t.problems
        )
        doubt = f"0.3 may be unable to read {counted(unreadable, 'row')}."
        verdict = doubt if unreadable else "0.3 can read every row."
        advice = after_deciding(tables, "rollback", BACK_TO_V03)
        return RollbackResult(
            command="rollback",
            database=database.address,
            dry_run=options.dry_run,
            phase=phase,
            tables=tables,
            seconds=time.monotonic() - started,
            schema_changes=world.schema_changes,
            notices=[f"After a real run: {verdict}" if options.dry_run else verdict],
            readable_by_v03=not unreadable,
            next_step=advice,
        )
