"""`a2a-db migrate`"""

import time

from a2a_db.batch import engine
from a2a_db.commands import steps
from a2a_db.commands.results import RowsResult, after_deciding, by_table
from a2a_db.commands.switching import move_phase
from a2a_db.database import Target, connect
from a2a_db.jobs import preflight
from a2a_db.jobs.migrate import Migrate
from a2a_db.names import Phase
from a2a_db.options import BatchOptions
from a2a_db.schema import layout as layouts
from a2a_db.schema.apply import with_bookkeeping


async def migrate(target: Target, options: BatchOptions | None = None) -> RowsResult:
    """Fill `last_updated`, label rows, and repair those that 1.x cannot read. Safe beside 0.3."""
    options, started = options or BatchOptions(), time.monotonic()
    async with connect(target) as database:
        layout = await layouts.load(database, expanded=True)
        await preflight.require(database, layout, options)
        if not options.dry_run:
            layout = await with_bookkeeping(database, layout)
        run = await engine.run(database, layout, Migrate(options.encryption_keys, options.assume_timezone), options)
        if not options.dry_run:
            layout = await move_phase(database, layout, {Phase.EXPANDED}, Phase.COMPAT)
        tables = by_table(layout, run)
        advice = after_deciding(tables, "contract", steps.advice(layout.phase))
        return RowsResult(
            command="migrate",
            database=database.address,
            dry_run=options.dry_run,
            phase=layout.phase,
            tables=tables,
            seconds=time.monotonic() - started,
            next_step=advice,
        )
