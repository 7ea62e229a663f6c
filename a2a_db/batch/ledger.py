"""The ranges of a run and their checkpoints. A batch holds its range's row, which is all the scheduling."""

import hashlib
import uuid
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import msgspec
from sqlalchemy import case, delete, func, insert, select, update

from a2a_db.batch import key_ranges
from a2a_db.batch.job import Job
from a2a_db.batch.tally import Tally
from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.errors import BusyError
from a2a_db.names import Kind
from a2a_db.records.scope import Records
from a2a_db.schema.layout import Layout

_RANGES_PER_TABLE = 32
# A finished run stays this long, for the other processes that share it to read its result.
_KEEP = timedelta(minutes=10)


@dataclass
class Checkpoint:
    kind: Kind
    # The keys still to do are above `position` and up to `last`, and those in `skipped`.
    position: str | None
    last: str
    at_end: bool = False
    skipped: list[str] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)

    @property
    def done(self) -> bool:
        return self.at_end and not self.skipped


@dataclass
class Range:
    number: int
    rows: int
    checkpoint: Checkpoint
    batches: int = 0

    @property
    def done_rows(self) -> int:
        return self.rows if self.checkpoint.done else min(self.checkpoint.tally.read, self.rows)


@dataclass(frozen=True)
class Standing:
    done_rows: int
    planned_rows: int
    open_ranges: int
    batches: int


async def plan_ranges(database: Database, layout: Layout, job: Job) -> list[Range]:
    """Ranges up to each table's present last key, so that a run ends although inserts keep coming."""
    ranges: list[Range] = []
    for kind in job.kinds(layout):
        table = layout.tables[kind]
        key = key_ranges.key_of(table)
        if not (found := await database.query(select(key).order_by(key.desc()).limit(1))):
            continue
        # Where a job wants few of the rows, one statement scans a whole range.
        most = min(database.backend.scan_rows, 100_000)
        last, size = found[0][0], min(max(table.estimated_rows // _RANGES_PER_TABLE, 1000), most)
        async for above, up_to in key_ranges.cut(database, table, size, last):
            rows = size
            if up_to == last:
                rest = select(func.count()).select_from(table.sql).where(key_ranges.within(table, (above, last)))
                rows = (await database.query(rest))[0][0]
            if rows:
                ranges.append(Range(len(ranges), rows, Checkpoint(kind, above, up_to or last)))
    return ranges


class Ledger(ABC):
    @abstractmethod
    async def claim(self, session: Session, start: int) -> Range | None:
        """The first open range from number `start` that nobody holds, held until the transaction ends."""

    @abstractmethod
    async def record(self, session: Session, claimed: Range) -> None: ...

    @abstractmethod
    async def standing(self, session: Session) -> Standing | None:
        """None if the run has been removed."""

    @abstractmethod
    async def ranges(self, session: Session) -> list[Range]: ...

    async def last_write(self, session: Session) -> tuple[datetime, datetime] | None:
        """When any run last committed a batch, and the time now."""
        return None


class MemoryLedger(Ledger):
    """For a run that writes nothing. Each process gets ranges of its own."""

    def __init__(self, ranges: list[Range]) -> None:
        self.by_number = {item.number: item for item in ranges}

    async def claim(self, session: Session, start: int) -> Range | None:
        found = next((r for r in self.by_number.values() if r.number >= start and not r.checkpoint.done), None)
        return found and msgspec.msgpack.decode(msgspec.msgpack.encode(found), type=Range)

    async def record(self, session: Session, claimed: Range) -> None:
        self.by_number[claimed.number] = claimed

    async def standing(self, session: Session) -> Standing:
        ranges = self.by_number.values()
        unfinished = sum(not r.checkpoint.done for r in ranges)
        return Standing(sum(r.done_rows for r in ranges), sum(r.rows for r in ranges), unfinished, 0)

    async def ranges(self, session: Session) -> list[Range]:
        return list(self.by_number.values())


class TableLedger(Ledger):
    def __init__(self, records: Records, run_id: str) -> None:
        self.table = records.tables.ranges
        self.run_id = run_id
        self._rows = select(*self.table.c["number", "planned_rows", "checkpoint", "batches"]).filter_by(run_id=run_id)

    async def claim(self, session: Session, start: int) -> Range | None:
        c = self.table.c
        free = self._rows.where(c.number >= start, ~c.done).order_by(c.number).limit(1)
        rows = await session.rows(free.with_for_update(skip_locked=True))
        return _range(*rows[0]) if rows else None

    async def record(self, session: Session, claimed: Range) -> None:
        # Where the engine has no row locks, the count of batches shows that another process got there first.
        statement = update(self.table).filter_by(run_id=self.run_id, number=claimed.number, batches=claimed.batches)
        values = {**_progress(claimed), "batches": claimed.batches + 1, "updated_at": session.backend.now()}
        if not await session.run(statement.values(values)):
            raise BusyError("another run of a2a-db is working on the same rows")

    async def standing(self, session: Session) -> Standing | None:
        c = self.table.c
        sums = map(func.sum, (c.done_rows, c.planned_rows, case((c.done, 0), else_=1), c.batches))
        [row] = await session.rows(select(*sums).where(c.run_id == self.run_id))
        return None if row[0] is None else Standing(*map(int, row))

    async def ranges(self, session: Session) -> list[Range]:
        return [_range(*row) for row in await session.rows(self._rows)]

    async def last_write(self, session: Session) -> tuple[datetime, datetime] | None:
        [(last, now)] = await session.rows(select(func.max(self.table.c.updated_at), session.backend.now()))
        return (last, now) if last else None


async def join_or_start(database: Database, layout: Layout, job: Job) -> tuple[TableLedger | None, bool]:
    """Return the ledger of this job's run (None if there are no rows), and whether it was under way."""
    table, state = layout.records.tables.ranges, layout.records.tables.state
    same = {"tasks_table": layout.scope, "job": job.name}
    settings = hashlib.sha256(repr((job.kinds(layout), job.settings())).encode()).hexdigest()
    unfinished = select(table.c.run_id).filter_by(**same, settings=settings).where(~table.c.done).limit(1)
    if found := await database.query(unfinished):
        return TableLedger(layout.records, found[0][0]), True
    if not (ranges := await plan_ranges(database, layout, job)):
        return None, False

    async def start(session: Session) -> str:
        await session.rows(select(state.c.phase).where(state.c.tasks_table == layout.scope).with_for_update())
        if run_id := await session.value(unfinished):
            return str(run_id)
        run_id, now = uuid.uuid4().hex, await session.value(select(session.backend.now()))
        idle = select(table.c.run_id).filter_by(**same).group_by(table.c.run_id)
        for (old,) in await session.rows(idle.having(func.max(table.c.updated_at) < now - _KEEP)):
            await session.run(delete(table).filter_by(run_id=old))
        run = {**same, "run_id": run_id, "settings": settings, "batches": 0, "updated_at": now}
        await session.run(
            insert(table),
            [{**run, "number": r.number, "planned_rows": r.rows, **_progress(r)} for r in ranges],
        )
        return run_id

    return TableLedger(layout.records, await database.write(start)), False


def _progress(item: Range) -> dict[str, object]:
    return {
        "done_rows": item.done_rows,
        "done": item.checkpoint.done,
        "checkpoint": msgspec.json.encode(item.checkpoint),
    }


def _range(number: int, rows: int, checkpoint: bytes, batches: int) -> Range:
    return Range(number, rows, msgspec.json.decode(checkpoint, type=Checkpoint), batches)
