"""What a step will cost on this database, foretold from the dry run of `check`."""

from dataclasses import dataclass, replace

from a2a_db.batch.runner import Run
from a2a_db.batch.tally import Work
from a2a_db.checks.findings import Finding, Level
from a2a_db.db import bulk
from a2a_db.db.database import Database
from a2a_db.db.postgresql import wal
from a2a_db.names import Kind
from a2a_db.schema.layout import Layout

# What PostgreSQL stores beside a row's content, in the table and its indexes, and logs beside that.
_STORED_PER_ROW, _LOGGED_PER_ROW = 300, 700
# A row in the binary log, without its content.
_BINARY_LOG_PER_ROW = 300
# Seconds for the start-up and the checks of a command.
_START_UP = 1.0
# What PostgreSQL's table grows by before the first vacuum has ended, and the share of the rest that it does not reuse.
_BEFORE_VACUUM, _NOT_REUSED = 100e6, 0.2
# Seconds for a megabyte of index pages that PostgreSQL logs whole.
_PER_MEGABYTE_OF_IMAGES = 0.004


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


async def of_step(database: Database, layout: Layout, survey: Run) -> tuple[Cost, list[Finding]]:
    """The cost, and what would lower it."""
    cost = await _of_rows(database, layout, survey)
    if database.backend.name != "postgresql" or Kind.TASKS not in survey.work:
        return cost, []
    now = await database.read(lambda session: wal.checkpoints(session, layout.tables[Kind.TASKS]))
    roomy = now.roomy(cost.log_bytes, cost.seconds)
    images, fewest = (c.image_bytes(survey.work[Kind.TASKS].rows, cost.log_bytes, cost.seconds) for c in (now, roomy))
    times = (cost.log_bytes + images) / max(cost.log_bytes + fewest, 1)
    seconds = round(cost.seconds + images / 1e6 * _PER_MEGABYTE_OF_IMAGES, 1)
    findings = [_frequent_checkpoints(now, roomy, times)] if times >= 1.5 else []
    return replace(cost, seconds=seconds, log_bytes=cost.log_bytes + images), findings


def _frequent_checkpoints(now: wal.Checkpoints, roomy: wal.Checkpoints, times: float) -> Finding:
    changes = [f"max_wal_size = '{roomy.max_wal_size // 2**30}GB'"] * (roomy.max_wal_size > now.max_wal_size)
    changes += [f"checkpoint_timeout = '{roomy.timeout // 60:.0f}min'"] * (roomy.timeout > now.timeout)
    return Finding(
        Level.WARNING,
        "frequent-checkpoints",
        f"The step would write about {times:.1f} times as much WAL as it needs to, because the indexes on the task id "
        "are logged again after every checkpoint.",
        "Fewer checkpoints take more disk for the WAL, and a longer recovery after a crash. If that is acceptable "
        f"until the step ends, run: {''.join(f'ALTER SYSTEM SET {c}; ' for c in changes)}SELECT pg_reload_conf();",
    )


async def _of_rows(database: Database, layout: Layout, survey: Run) -> Cost:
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
