"""`a2a-db contract`"""

import time

from a2a_db.batch.tally import Count
from a2a_db.checks.rows import ASSIGN_OWNERS
from a2a_db.checks.situation import Situation
from a2a_db.commands import converting, recording
from a2a_db.commands.results import RowsResult, after_deciding, by_table
from a2a_db.db.connecting import connect
from a2a_db.db.target import Target
from a2a_db.names import Command
from a2a_db.options import BatchOptions, GateOptions
from a2a_db.phases import forward
from a2a_db.phases.advice import advise
from a2a_db.schema import inspection
from a2a_db.schema.phase import current_phase


@recording.recorded("contract")
async def contract(
    target: Target, options: BatchOptions | None = None, gate: GateOptions | None = None, *, quarantine: bool = False
) -> RowsResult:
    """Pass the gates, switch writers to 1.0, convert every row, verify, and refuse inserts from 0.3."""
    options, started = options or BatchOptions(), time.monotonic()
    async with connect(target) as database:
        layout = await inspection.load(database, expanded=True)
        situation = Situation(database, layout, Command.CONTRACT, options, quarantine)
        world = await converting.run(forward.contract, situation, gate or GateOptions())
        layout = world.layout
        phase, run = await current_phase(database, layout), world.rows
        tables = by_table(layout, run)
        advice = ASSIGN_OWNERS if run.total(Count.UNOWNED) else await advise(database, layout)
        return RowsResult(
            command="contract",
            database=database.address,
            dry_run=options.dry_run,
            phase=phase,
            tables=tables,
            seconds=time.monotonic() - started,
            schema_changes=world.schema_changes,
            notices=[
                f"{layout.name(kind)} is shared with an agent that is not contracted, and was left in the 0.3 format."
                for kind in layout.row_kinds
                if kind not in run.tallies
            ],
            next_step=after_deciding(tables, "contract", advice),
        )
