"""Where the ranges of a walk are kept, and how processes share them out without holding a lock.

A process takes a range by raising the count of batches in its row, and each later write expects that count.
So a range whose holder has gone silent can be taken at any time: the holder's next write then does nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import case, delete, func, select, update

from a2a_db.batch.checkpoint import Checkpoint, Range
from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.db.writes import Expect, Update
from a2a_db.records.scope import Records
from a2a_db.records.tables import RANGES


@dataclass(frozen=True)
class Standing:
    done_rows: int
    planned_rows: int
    open_ranges: int


class RangeLostError(Exception):
    """Another process has taken the range, or has removed the walk."""


class Ledger(ABC):
    @abstractmethod
    async def claim(self, database: Database, start: int, patience: float) -> Range | None:
        """Take the first open range from number `start` in which no other process has worked for `patience` s."""

    @abstractmethod
    async def record(self, database: Database, held: Range) -> Range:
        """Store a range's progress, or raise RangeLostError."""

    @abstractmethod
    async def standing(self, database: Database) -> Standing | None:
        """None if the walk has been removed."""

    @abstractmethod
    async def ranges(self, database: Database) -> list[Range]: ...

    async def remove(self, database: Database) -> None:  # noqa: B027
        """Forget the walk."""


class MemoryLedger(Ledger):
    """For a walk that writes nothing. Each process gets ranges of its own."""

    def __init__(self, ranges: Sequence[Range]) -> None:
        self.by_number = {item.number: item for item in ranges}

    async def claim(self, database: Database, start: int, patience: float) -> Range | None:
        return next((item for item in self.by_number.values() if item.number >= start and not item.done), None)

    async def record(self, database: Database, held: Range) -> Range:
        self.by_number[held.number] = held
        return held

    async def standing(self, database: Database) -> Standing:
        ranges = self.by_number.values()
        return Standing(sum(r.done_rows for r in ranges), sum(r.rows for r in ranges), sum(not r.done for r in ranges))

    async def ranges(self, database: Database) -> list[Range]:
        return list(self.by_number.values())


class TableLedger(Ledger):
    def __init__(self, records: Records, run_id: str) -> None:
        self.run_id = run_id
        self._table, self._info = records.tables.ranges, records.present[RANGES]
        self._rows = select(*self._table.c["number", "planned_rows", "checkpoint", "done", "batches"]).filter_by(
            run_id=run_id
        )
        # The count of batches that this process last wrote, by range.
        self._own: dict[int, int] = {}

    async def claim(self, database: Database, start: int, patience: float) -> Range | None:
        c = self._table.c
        statement = select(c.number, c.batches, c.updated_at, database.backend.now()).filter_by(run_id=self.run_id)
        for number, batches, updated_at, now in await database.query(
            statement.where(c.number >= start, ~c.done).order_by(c.number)
        ):
            # After a failover, the clock may be behind the last write.
            if batches in (0, self._own.get(number)) or abs(now - updated_at).total_seconds() > patience:
                for row in await database.query(self._rows.where(c.number == number, c.batches == batches)):
                    try:
                        return await self.record(database, _range(row))
                    except RangeLostError:
                        continue
        return None

    async def record(self, database: Database, held: Range) -> Range:
        async def store(session: Session) -> int:
            statement = update(self._table).filter_by(run_id=self.run_id, number=held.number, batches=held.batches)
            values = {**progress(held), "batches": held.batches + 1, "updated_at": session.backend.now()}
            return await session.run(statement.values(values))

        if not await database.transact(store):
            raise RangeLostError
        return self.recorded(held)

    def as_write(self, held: Range) -> tuple[Expect, Update]:
        """What `record` does, to be written together with a batch. Call `recorded` if that succeeds."""
        key, values = (self.run_id, held.number), {**progress(held), "batches": held.batches + 1}
        return (
            Expect(self._info, ("run_id", "number", "batches"), [(*key, held.batches)]),
            Update(self._info, ("run_id", "number"), list(values), [(*key, *values.values())], "updated_at"),
        )

    def recorded(self, held: Range) -> Range:
        self._own[held.number] = held.batches + 1
        return replace(held, batches=held.batches + 1)

    async def standing(self, database: Database) -> Standing | None:
        c = self._table.c
        sums = map(func.sum, (c.done_rows, c.planned_rows, case((c.done, 0), else_=1)))
        [row] = await database.query(select(*sums).where(c.run_id == self.run_id))
        return None if row[0] is None else Standing(*map(int, row))

    async def ranges(self, database: Database) -> list[Range]:
        return [_range(row) for row in await database.query(self._rows.order_by(self._table.c.number))]

    async def remove(self, database: Database) -> None:
        await database.transact(lambda session: session.run(delete(self._table).filter_by(run_id=self.run_id)))

    async def last_write(self, session: Session) -> tuple[datetime, datetime]:
        """When any walk last wrote, and the time now."""
        [(last, now)] = await session.rows(select(func.max(self._table.c.updated_at), session.backend.now()))
        return last or datetime.min, now


def progress(item: Range) -> dict[str, object]:
    return {"done_rows": item.done_rows, "done": item.done, "checkpoint": msgspec.json.encode(item.checkpoint)}


def _range(row: Any) -> Range:
    checkpoint = msgspec.json.decode(row.checkpoint, type=Checkpoint)
    return Range(row.number, row.planned_rows, checkpoint, row.done, row.batches)
