"""SQLite: a set of writes is a transaction in this process, with no round trips to spare."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import literal_column, select

from a2a_db.db.session import Session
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
    def version(self, table: TableInfo, columns: Sequence[str]) -> str:
        # SQLite has no hash function, so the version is the values themselves.
        return f"CAST({' || char(0) || '.join(f'ifnull({name}, char(1))' for name in columns)} AS BLOB)"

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
        for expect in expected:
            present = await self._present(session, expect.table, expect.columns, expect.rows, expect.version)
            attempt.miss(expect, [number for number, row in enumerate(expect.rows) if tuple(row) in present])
        for write in () if attempt.missed else writes:
            if isinstance(write, Update) and self.protection(write.table).has_triggers:
                await self._write_verified(session, write)
            else:
                await self._write(session, write)
        return replace(attempt, seconds=time.monotonic() - started)

    async def _present(
        self,
        session: Session,
        table: TableInfo,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        version: str | None = None,
    ) -> set[tuple[Any, ...]]:
        """What `columns` now hold in the rows that have the same first column as one of `rows`."""
        read: list[Any] = [literal_column(sql) for sql in (*map(self.backend.quote, columns), *filter(None, [version]))]
        among = self.backend.among(table.sql.c[columns[0]], [row[0] for row in rows])
        return set(map(tuple, await session.rows(select(*read).select_from(table.sql).where(among))))

    async def _write_verified(self, session: Session, update: Update) -> None:
        table, keys, short = update.table, update.keys, short_columns(update)
        own = (*keys, *self.protection(table).verified_columns)
        before = await self._present(session, table, own, update.rows)
        await self._write(session, update)
        places = [*range(len(keys)), *(len(keys) + update.columns.index(name) for name in short)]
        meant = {tuple(row[place] for place in places) for row in update.rows}
        took_effect = meant <= await self._present(session, table, (*keys, *short), update.rows)
        if not took_effect or before != await self._present(session, table, own, update.rows):
            raise TriggerInterferedError(table.name)

    async def _write(self, session: Session, write: Write) -> None:
        quote, table = self.backend.quote, self.backend.qualified(write.table)
        keys = () if isinstance(write, Insert) else write.keys
        columns = () if isinstance(write, Delete) else write.columns
        values = {
            name: f"CAST(?{number} AS TEXT)" if write.table.columns[name].type in ("json", "text") else f"?{number}"
            for number, name in enumerate((*keys, *columns), 1)
        }
        matches = " AND ".join(f"{quote(name)} = {values[name]}" for name in keys)
        if isinstance(write, Insert):
            sql = f"INSERT INTO {table} ({', '.join(map(quote, columns))}) VALUES ({', '.join(values.values())})"
        elif isinstance(write, Delete):
            sql = f"DELETE FROM {table} WHERE {matches}"
        else:
            assignments = [f"{quote(name)} = {values[name]}" for name in columns]
            if write.time_column:
                assignments.append(f"{quote(write.time_column)} = strftime('%Y-%m-%d %H:%M:%f000', 'now')")
            sql = f"UPDATE {table} SET {', '.join(assignments)} WHERE {matches}"
        # Times are compared as text, so they are spelled exactly as SQLAlchemy does.
        rows = [
            tuple(v.isoformat(" ", "microseconds") if type(v) is datetime else v for v in row) for row in write.rows
        ]
        await session.connection.exec_driver_sql(sql, rows)


WRITER = SQLiteWriter
