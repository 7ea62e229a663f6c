"""MySQL and MariaDB: a set of writes is one packet, which holds a whole transaction."""

import asyncio
import json
import random
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy.exc import DBAPIError

from a2a_db.db.mysql.codes import Code
from a2a_db.db.mysql.packet import Packet, encoded
from a2a_db.db.mysql.session import MySQLSession
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.db.trouble import Trouble
from a2a_db.db.writes import (
    Attempt,
    Expect,
    Hazard,
    TriggerInterferedError,
    Write,
    Writer,
)
from a2a_db.errors import BusyError

_NEVER_FREE = (
    "with innodb_snapshot_isolation=ON, a row can be written without failing a save only while no transaction "
    "has the table open, and no such moment came"
)
# Every request waits for the lock on a table, and not only those for the rows of the batch.
_TABLE_LOCK_HOLD = 0.05


class MySQLWriter(Writer):
    async def prepare(self, session: Session) -> None:
        self._packet_size = int(await session.value("SELECT @@max_allowed_packet"))
        found = await session.raw("SHOW GLOBAL VARIABLES LIKE 'innodb_snapshot_isolation'")
        # Under snapshot isolation a save fails if its row is written between its SELECT and its UPDATE. No lock on
        # a row keeps a save from reading it, but the table's lock does, and is free only if no save is under way.
        self._saves_can_fail = any(value == "ON" for _, value in found)
        self._locks_tables = self._saves_can_fail and not session.galera
        if self._locks_tables:
            self.can_join_transaction, self.lock_hold = False, _TABLE_LOCK_HOLD

    async def hazard(self, session: Session, tables: Sequence[TableInfo]) -> Hazard | None:
        if not self._locks_tables:
            return Hazard.TABLE_LOCK_UNSAFE if self._saves_can_fail else None
        lock = _lock_tables({self.backend.qualified(table): "WRITE" for table in tables})
        try:
            await self._send(session, f"{lock}; UNLOCK TABLES" if tables else "DO 0", patience=5)
        except BusyError:
            return Hazard.TABLE_NEVER_FREE
        except DBAPIError as error:
            # Another check names the missing privilege, or the server that is read-only.
            if self.backend.trouble(error) is Trouble.DISCONNECTED:
                raise
        return None

    @property
    def largest_row(self) -> int:
        return self._packet_size * 3 // 4 - 8192

    def version(self, table: TableInfo, columns: Sequence[str]) -> str:
        parts = (
            f"SHA2(CONVERT({name} USING binary), 256)"
            if table.columns[name].type.endswith(("json", "text", "blob"))
            else f"HEX(CONCAT({name}))"
            for name in columns
        )
        return f"LEFT(SHA2(CONCAT_WS(',', {', '.join(f'IFNULL({part}, 0)' for part in parts)}), 256), 24)"

    async def apply(
        self, session: Session, expected: Sequence[Expect], writes: Sequence[Write], *, in_transaction: bool = False
    ) -> Attempt:
        packet = Packet(self, writes, self._packet_size // 3)
        first, last = self._frame(expected, writes, in_transaction)
        found = ", ".join(f"IF(@a2a_db_open, NULL, @found{number})" for number in range(len(expected)))
        sql = "; ".join([*first, *packet.spell(expected), *last, f"SELECT @a2a_db_open, {found}"])
        for name, piece in packet.ahead.items():
            await session.raw(f"SET {name} = {encoded(bytes(piece))}")
        [(is_open, *numbers)], seconds = await self._send(session, sql, in_transaction=in_transaction)
        attempt = Attempt(seconds=seconds)
        self._note_written(writes if is_open else ())
        for expect, listed in () if is_open else zip(expected, numbers, strict=True):
            there = json.loads(listed or "[]")
            if expect.version:
                keys = set(map(tuple, there))
                there = [number for number, row in enumerate(expect.rows) if tuple(row[:-1]) in keys]
            attempt.miss(expect, there)
        return attempt

    async def _send(
        self, session: Session, packet: str, *, in_transaction: bool = False, patience: float = 1
    ) -> tuple[Sequence[Any], float]:
        """Send a packet until its tables are free. Return its last rows, and the time that it then took."""
        assert isinstance(session, MySQLSession)
        give_up = time.monotonic() + patience
        while (started := time.monotonic()) < give_up:
            try:
                return await (session.together if in_transaction else session.packet)(
                    packet
                ), time.monotonic() - started
            except DBAPIError as error:
                if self._locks_tables and self.backend.trouble(error) is not Trouble.DISCONNECTED:
                    await session.raw("SET autocommit = 1")
                raised = error.orig and self.backend.error_code(error.orig) == Code.SUBQUERY_RETURNS_ROWS
                if raised and (table := await session.value("SELECT @a2a_db_verifying")):
                    raise TriggerInterferedError(bytes(table).decode()) from None
                if not (self._locks_tables and self.backend.trouble(error) is Trouble.BUSY):
                    raise
            await asyncio.sleep(random.uniform(0, 0.004))
        raise BusyError(_NEVER_FREE)

    def _frame(
        self, expected: Sequence[Expect], writes: Sequence[Write], in_transaction: bool
    ) -> tuple[list[str], list[str]]:
        if in_transaction:
            return [], []
        if not self._locks_tables:
            return ["START TRANSACTION"], ["COMMIT"]
        modes = {self.backend.qualified(e.table): "WRITE" if e.lock else "READ" for e in expected}
        modes |= {self.backend.qualified(write.table): "WRITE" for write in writes}
        # START TRANSACTION would release the lock.
        return [_lock_tables(modes), "SET autocommit = 0"], ["COMMIT", "UNLOCK TABLES", "SET autocommit = 1"]


def _lock_tables(modes: dict[str, str]) -> str:
    # To wait for the lock would deadlock with a save.
    return f"LOCK TABLES {', '.join(f'{name} {mode}' for name, mode in modes.items())} NOWAIT"


WRITER = MySQLWriter
