"""PostgreSQL: a set of writes is one statement."""

import time
from collections.abc import Sequence

from sqlalchemy.exc import DBAPIError

from a2a_db.db.postgresql.session import LOCK_TIMEOUT
from a2a_db.db.postgresql.statement import INTERFERED, Statement
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.db.writes import (
    Attempt,
    Expect,
    Hazard,
    TriggerInterferedError,
    Write,
    Writer,
)


class PostgreSQLWriter(Writer):
    _needs_transaction = False

    async def prepare(self, session: Session) -> None:
        self._settings = {"lock_timeout": LOCK_TIMEOUT, "a2a_db.writing": "on"}
        # Most of the server's time for a row goes into compressing it, and lz4 is several times as fast as pglz.
        if await session.value(
            "SELECT 'lz4' = ANY (enumvals) FROM pg_settings WHERE name = 'default_toast_compression'"
        ):
            self._settings["default_toast_compression"] = "lz4"

    async def hazard(self, session: Session, tables: Sequence[TableInfo]) -> Hazard | None:
        async with session.transaction():
            level = await session.value(
                "SELECT reset_val FROM pg_settings WHERE name = 'default_transaction_isolation'"
            )
        return None if level.startswith("read") else Hazard.STRICT_ISOLATION

    def version(self, table: TableInfo, columns: Sequence[str]) -> str:
        return "CAST(xmin AS text)"

    async def apply(
        self, session: Session, expected: Sequence[Expect], writes: Sequence[Write], *, in_transaction: bool = False
    ) -> Attempt:
        if self._needs_transaction and not in_transaction:
            async with session.transaction():
                await session.begin_writing()
                return await self.apply(session, expected, writes, in_transaction=True)
        statement = Statement(session, self)
        sql, started = statement.spell(self._settings, expected, writes), time.monotonic()
        try:
            [row] = await session.rows(sql, **statement.parameters)
        except DBAPIError as error:
            if INTERFERED in (message := str(error.orig)):
                number = int(message.partition(INTERFERED)[2].partition(".")[0])
                raise TriggerInterferedError(writes[number].table.name) from None
            if (
                not in_transaction
                and error.orig
                and self.backend.error_code(error.orig) == self.backend.needs_transaction_code
            ):
                # The caller's engine names its statements, and a pooler keeps those only within a transaction.
                self._needs_transaction = True
                return await self.apply(session, expected, writes)
            raise
        finally:
            statement.parameters.clear()
        attempt = Attempt(transaction=row.xid, seconds=time.monotonic() - started)
        for number, expect in enumerate(expected):
            if (found := getattr(row, f"found{number}")) is not None:
                attempt.miss(expect, found)
        return attempt


WRITER = PostgreSQLWriter
