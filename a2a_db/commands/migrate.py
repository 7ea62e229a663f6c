"""`a2a-db migrate`"""

import time

from a2a_db.batch import runner
from a2a_db.checks import inquiry
from a2a_db.checks.situation import Situation
from a2a_db.commands import recording
from a2a_db.commands.results import RowsResult, after_deciding, by_table
from a2a_db.db.connecting import connect
from a2a_db.db.target import Target
from a2a_db.jobs.migrate import Migrate
from a2a_db.names import Command
from a2a_db.options import BatchOptions
from a2a_db.phases import recorder
from a2a_db.phases.advice import advise
from a2a_db.phases.enrolment import with_bookkeeping
from a2a_db.phases.table import Event, Request
from a2a_db.schema import inspection
from a2a_db.schema.phase import current_phase


@recording.recorded("migrate")
async def migrate(target: Target, options: BatchOptions | None = None) -> RowsResult:
    """Repair the rows that 1.x would misread, and correct their labels and `last_updated`. Safe beside 0.3."""
    options, started = options or BatchOptions(), time.monotonic()
    async with connect(target) as database:
        layout = await inspection.load(database, expanded=True)
        await inquiry.require(Situation(database, layout, Command.MIGRATE, options))
        if not options.dry_run:
            layout = await with_bookkeeping(database, layout)
            await recording.begin(database, layout)
        run = await runner.run(database, layout, Migrate(options.encryption_keys, options.assume_timezone), options)
        if not options.dry_run:
            await recorder.record(database, layout.records, Request(Event.MIGRATE_ENDS))
        phase, tables = await current_phase(database, layout), by_table(layout, run)
        advice = after_deciding(tables, "contract", await advise(database, layout))
        return RowsResult(
            command="migrate",
            database=database.address,
            dry_run=options.dry_run,
            phase=phase,
            tables=tables,
            seconds=time.monotonic() - started,
            next_step=advice,
        )
