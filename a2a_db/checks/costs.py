"""What a step will cost on this database, foretold from the dry run of `check`."""

from dataclasses import dataclass

from a2a_db.batch.runner import Run
from a2a_db.batch.tally import Work
from a2a_db.db import bulk
from a2a_db.db.database import Database
from a2a_db.schema.layout import Layout

# What PostgreSQL stores beside a row's content, in the table and its indexes, and logs beside that.
_STORED_PER_ROW, _LOGGED_PER_ROW = 300, 700
# A row in the binary log, without its content.
_BINARY_LOG_PER_ROW = 300
# Seconds for the start-up and the checks of a command.
_START_UP = 1.0
# What PostgreSQL's table grows by before the first vacuum has ended, and the share of the rest that it does not reuse.
_BEFORE_VACUUM, _NOT_REUSED = 100e6, 0.2


@dataclass(frozen=True)
class _Speed:
    """The seconds that writing adds to reading and converting, as measured by the benchmarks."""

    per_row: float
    per_megabyte: float


_SPEEDS = {
    "postgresql": _Speed(20e-6, 0.01),
    "mysql": _Speed(60e-6, 0.05),
    "mariadb": _Speed(40e-6, 0.025),
    "sqlite": _Speed(40e-6, 0.02),
}


@dataclass(frozen=True)
class Cost:
    rows_to_write: int
    # Without the time for which the gates wait.
    seconds: float
    # The WAL or the binary log. Zero where there is neither.
    log_bytes: int
    # What the tables grow by, and the same if a long transaction keeps PostgreSQL from freeing old rows.
    disk_bytes: int
    most_disk_bytes: int


async def of_step(database: Database, layout: Layout, survey: Run) -> Cost:
    work, name = sum(survey.work.values(), Work()), database.backend.name
    speed, log = _SPEEDS[name], 0
    disk = most_disk = work.saved_bytes
    if name == "postgresql":
        # Each write makes a new version of the row, and the first change to a page logs the whole page.
        disk = most_disk = work.compressed_bytes + work.rows * _STORED_PER_ROW
        log = 2 * work.compressed_bytes + work.rows * _LOGGED_PER_ROW
        if any([await bulk.vacuums(database, layout.tables[kind]) for kind in survey.work]):
            disk = min(int(_BEFORE_VACUUM + _NOT_REUSED * most_disk) + work.saved_bytes, most_disk)
    elif name != "sqlite" and await database.read(lambda session: session.value("SELECT @@log_bin")):
        # It holds each row as it was, and as it is.
        log = work.row_bytes + max(work.sent_bytes, work.row_bytes * 3 // 4) + work.rows * _BINARY_LOG_PER_ROW
    writing = work.rows * speed.per_row + max(work.sent_bytes, work.row_bytes // 4) / 1e6 * speed.per_megabyte
    return Cost(work.rows, round(_START_UP + survey.seconds + writing, 1), log, disk, most_disk)
