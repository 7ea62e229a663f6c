"""SQLite: a set of writes is a transaction in this process, with no round trips to spare."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from a2a_db.db.session import Session
from a2a_db.db.sqlite.session import HASH
from a2a_db.db.table_info import TableInfo
from a2a_db.db.writes import (
    Attempt,
    Delete,
    Expect,
    Insert,
    TriggerInterferedError,
    Update,
    Write,
    Writer,
    short_columns,
)


class SQLiteWriter(Writer):
    # A waiting client tries at least every 25 ms for its first 128 ms, which is about twice this hold.
    lock_hold = 0.065

    @property
    def batch_bytes(self) -> int:
        # Each batch is followed by a pause, so it should be able to fill its turn.
        return 8 * 2**20

    def version(self, table: TableInfo, columns: Sequence[str]) -> str:
        return f"{HASH}({', '.join(f'CAST({name} AS BLOB)' for name in columns)})"

    async def apply(
        self, session: Session, expected: Sequence[Expect], writes: Sequence[Write], *, in_transaction: bool = False
    ) -> Attempt:
        started = time.monotonic()
        if not in_transaction:
            async with session.transaction():
                await session.begin_writing()
                attempt = await self.apply(session, expected, writes, in_transaction=True)
            return replace(attempt, seconds=time.monotonic() - started)
        attempt = Attempt()
        # By table, the rowid of each key, which spares a write the index.
        rowids: dict[str, dict[tuple[Any, ...], int]] = {}
        for expect in expected:
            present = await self._present(session, expect)
            attempt.miss(expect, [number for number, row in enumerate(expect.rows) if tuple(row) in present])
            if expect.stretch:
                rowids[expect.table.name] = {row[: len(expect.columns)]: rowid for row, rowid in present.items()}
        for write in () if attempt.missed else writes:
            if isinstance(write, Update) and self.protection(write.table).has_triggers:
                await self._write_verified(session, write)
            else:
                await self._write(session, write, rowids.get(write.table.name))
        return replace(attempt, seconds=time.monotonic() - started)

    async def _present(self, session: Session, expect: Expect) -> dict[tuple[Any, ...], int]:
        """What the expected columns now hold, in the rows that have the first of them. In a stretch, with the rowid."""
        names = [self.backend.quote(name) for name in expect.columns]
        read = [*names, *filter(None, [expect.version]), "_rowid_" if expect.stretch else "0"]
        # The plus keeps the planner from the index.
        first = f"{expect.stretch} AND +{names[0]}" if expect.stretch else names[0]
        among = f"{first} IN ({','.join('?' * len(expect.rows))})"
        sql = f"SELECT {', '.join(read)} FROM {self.backend.qualified(expect.table)} WHERE {among}"
        found = await session.connection.exec_driver_sql(sql, tuple(row[0] for row in expect.rows))
        return {row[:-1]: row[-1] for row in found.all()}

    async def _write_verified(self, session: Session, update: Update) -> None:
        table, keys, short = update.table, update.keys, short_columns(update)
        own = Expect(table, (*keys, *self.protection(table).verified_columns), update.rows)
        before = await self._present(session, own)
        await self._write(session, update)
        places = [*range(len(keys)), *(len(keys) + update.columns.index(name) for name in short)]
        meant = {tuple(row[place] for place in places) for row in update.rows}
        took_effect = meant <= (await self._present(session, Expect(table, (*keys, *short), update.rows))).keys()
        if not took_effect or before != await self._present(session, own):
            raise TriggerInterferedError(table.name)

    async def _write(self, session: Session, write: Write, rowids: dict[tuple[Any, ...], int] | None = None) -> None:
        quote, table = self.backend.quote, self.backend.qualified(write.table)
        keys = () if isinstance(write, Insert) else write.keys
        columns = () if isinstance(write, Delete) else write.columns
        values = {
            name: f"CAST(?{number} AS TEXT)" if write.table.columns[name].type in ("json", "text") else f"?{number}"
            for number, name in enumerate((*keys, *columns), 1)
        }
        cells = [_spelled(column) for column in zip(*write.rows, strict=True)]
        matches = " AND ".join(f"{quote(name)} = {values[name]}" for name in keys)
        if rowids and keys:
            cells.append([rowids[key] for key in zip(*cells[: len(keys)], strict=True)])
            matches = f"_rowid_ = ?{len(cells)}"
        if isinstance(write, Insert):
            sql = f"INSERT INTO {table} ({', '.join(map(quote, columns))}) VALUES ({', '.join(values.values())})"
        elif isinstance(write, Delete):
            sql = f"DELETE FROM {table} WHERE {matches}"
        else:
            assignments = [f"{quote(name)} = {values[name]}" for name in columns]
            if write.time_column:
                assignments.append(f"{quote(write.time_column)} = strftime('%Y-%m-%d %H:%M:%f000', 'now')")
            sql = f"UPDATE {table} SET {', '.join(assignments)} WHERE {matches}"
        await session.connection.exec_driver_sql(sql, list(zip(*cells, strict=True)))


def _spelled(column: Sequence[Any]) -> Sequence[Any]:
    """Times are compared as text, so they are spelled exactly as SQLAlchemy does."""
    if datetime not in map(type, column):
        return column
    return [moment and moment.isoformat(" ", "microseconds") for moment in column]


WRITER = SQLiteWriter
