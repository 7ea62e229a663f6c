"""MySQL: online schema changes, in as few statements as possible."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import groupby

from sqlalchemy import Table
from sqlalchemy.exc import DBAPIError

from a2a_db.db.backend import Backend
from a2a_db.db.catalog import GUARD_MESSAGE, Catalog
from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl, Done, Step, terminated, wait_for_turn
from a2a_db.db.mysql.codes import NOT_INSTANT, Code
from a2a_db.db.mysql.locks import MetadataLocks, holders
from a2a_db.db.mysql.session import MySQLSession
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.errors import BusyError

_INSTANT = "ALGORITHM=INSTANT"
_ONLINE = "ALGORITHM=INPLACE, LOCK=NONE"
# Up to here a table is rebuilt in the blink of an eye, so that one lock can cover all the changes to it.
SMALL_TABLE = 2000
# Building an index takes about four times as long as reading the table's keys. These many seconds may that take.
_QUICK_SCAN = 0.15


class _IndexBuild(Step):
    """Reads every row, but unlike a rebuild writes none."""


class MySQLDdl(Ddl):
    longest_index_name = 64
    locks_class = MetadataLocks
    # An online build asks for the table's lock at its end, at a moment that we cannot pick.
    most_rows_under_lock = 200_000

    def __init__(self, backend: Backend, catalog: Catalog) -> None:
        super().__init__(backend, catalog)
        self._owner_type = backend.exact_string(255).compile(self.dialect)
        self._locks = self.locks_class(self)
        # The tables for which the server has refused an instant change. None while a script is written.
        self._not_instant: set[str] | None = None

    def literal(self, text: str) -> str:
        # A backslash means what the SQL mode says, and a client may be in any character set.
        plain = text.isascii() and "\\" not in text
        return super().literal(text) if plain else f"_utf8mb4 X'{text.encode().hex()}'"

    def create_table(self, table: Table) -> tuple[str, ...]:
        start, _, end = super().create_table(table)[0].rpartition("\n)")
        indexes = "".join(
            f",\n\tINDEX {self.quote(name)} ({self.column_list(key)})" for name, key in self.indexes_of(table)
        )
        return (f"{start}{indexes}\n){end}",)

    def exact_owner(self, table: TableInfo) -> str:
        default = table.columns["owner"].default
        clause = "" if default is None else f" DEFAULT {self.literal(default)}"
        return f"ALTER TABLE {self.name(table)} MODIFY owner {self._owner_type}{clause}"

    def add_columns(self, table: TableInfo, definitions: Sequence[str], summary: str) -> Step:
        instant = not table.traits & {"compressed", "fulltext"} and table.name not in (self._not_instant or ())
        clauses = [f"ADD COLUMN {definition}" for definition in definitions]
        return Step(summary, self._alter(table, *clauses, _INSTANT if instant else _ONLINE), table, not instant)

    def drop_columns(self, table: TableInfo, names: Sequence[str], summary: str) -> Step:
        clauses = [f"DROP COLUMN {self.quote(name)}" for name in names]
        if self._not_instant is not None and table.name not in self._not_instant:
            return Step(summary, self._alter(table, *clauses, _INSTANT), table)
        # With no algorithm named, the server drops instantly if it can, and online otherwise.
        return Step(summary, self._alter(table, *clauses, "LOCK=NONE"), table, True)

    def create_index(self, table: TableInfo, name: str, columns: Sequence[str], summary: str) -> list[Step]:
        # These row formats index at most 767 bytes of a column.
        prefix = "(191)" if table.traits & {"compact", "redundant"} else ""
        key = ", ".join(self.quote(column) + (prefix if column == "owner" else "") for column in columns)
        return [_IndexBuild(summary, self._alter(table, f"ADD INDEX {self.quote(name)} ({key})", _ONLINE), table, True)]

    def drop_index(self, table: TableInfo, name: str, summary: str) -> Step:
        return Step(summary, self._alter(table, f"DROP INDEX {self.quote(name)}", _ONLINE), table)

    def set_default_owner(self, table: TableInfo, owner: str | None) -> tuple[str, ...]:
        default = "NULL" if owner is None else self.literal(owner)
        return self._alter(table, f"ALTER COLUMN owner SET DEFAULT {default}", _INSTANT)

    def add_guard(self, table: TableInfo) -> tuple[str, ...]:
        # A CHECK or NOT NULL would rebuild the table, and a trigger needs SUPER. A default changes only the
        # catalog. This one overflows, which is an error in every SQL mode, and the error quotes its text.
        # It depends on the key because MariaDB tries a default on an empty row during every ALTER.
        key = "id" if "context_id" in table.columns else "task_id"
        overflow = f"~0 + LENGTH({key}) * LENGTH({self.literal(GUARD_MESSAGE)})"
        return self._alter(table, f"ALTER COLUMN protocol_version SET DEFAULT ({overflow})", _INSTANT)

    def drop_guard(self, table: TableInfo) -> tuple[str, ...]:
        return self._alter(table, "ALTER COLUMN protocol_version SET DEFAULT NULL", _INSTANT)

    async def spares_saves(self, session: Session) -> bool:
        return await self._locks.can_pick_moment(session)

    def _alter(self, table: TableInfo, *clauses: str) -> tuple[str, ...]:
        return (f"ALTER TABLE {self.name(table)} {', '.join(clauses)}",)

    @asynccontextmanager
    async def exclusive(self, database: Database, session: Session) -> AsyncIterator[None]:
        assert isinstance(session, MySQLSession)
        self._not_instant = self._not_instant or set()
        # Lock names are server-wide. The lock is on the working session, so it lasts as long as an ALTER does.
        schema = self.literal(database.tables.schema) if database.tables.schema else "DATABASE()"
        name = f"CONCAT('a2a-db ', LEFT(SHA2({schema}, 256), 40))"

        async def try_lock() -> bool:
            try:
                return bool((await session.raw(f"SELECT GET_LOCK({name}, 0)"))[0][0])
            except DBAPIError as error:
                # Some releases of Galera refuse. It orders the changes itself, and a run that loses plans again.
                if not session.galera or session.backend.trouble(error):
                    raise
                return True

        async def holder() -> str:
            [(number,)] = await session.raw(f"SELECT IS_USED_LOCK({name})")
            return "".join(await session.named(f"id = {number or 0}")) or f"connection {number}"

        async with session.on_lease():
            await wait_for_turn(database, try_lock, holder)
            try:
                yield
            finally:
                with suppress(Exception):
                    await session.raw(f"DO RELEASE_LOCK({name})")

    async def run(self, database: Database, session: Session, steps: Sequence[Step], done: Done) -> None:
        assert isinstance(session, MySQLSession) and self._not_instant is not None
        table = steps[0].table
        try:
            # Galera puts a change in its own order on all nodes. Under LOCK TABLES that hangs the cluster.
            if table is None or session.galera:
                await _run_plainly(session, steps, done)
            else:
                await self._run_beside_traffic(database, session, table, steps, done)
        except DBAPIError as error:
            refused = session.backend.error_code(error.orig or error) in NOT_INSTANT
            if not refused or table is None or table.name in self._not_instant:
                raise
            self._not_instant.add(table.name)
            raise BusyError("it cannot be changed instantly, and is to be rebuilt online") from None

    async def _run_beside_traffic(
        self, database: Database, session: MySQLSession, table: TableInfo, steps: Sequence[Step], done: Done
    ) -> None:
        small = await self._is_within(session, table, SMALL_TABLE)
        quick = small or (any(isinstance(step, _IndexBuild) for step in steps) and await self._is_quick(session, table))

        def is_brief(step: Step) -> bool:
            return small or not step.builds or (quick and isinstance(step, _IndexBuild))

        for brief, group in groupby(steps, is_brief):
            for together in [list(group)] if brief else [[step] for step in group]:
                sql = "; ".join(statement for step in together for statement in step.statements)
                # LOCK TABLES asks for the lock at once, while an ALTER first prepares and so misses its moment.
                locked = f"LOCK TABLES {self.name(table)} WRITE; {sql}; UNLOCK TABLES"
                await self._locks.run(database, session, table, locked if brief else sql)
                for step in together:
                    done(step)

    async def _is_within(self, session: Session, table: TableInfo, rows: int) -> bool:
        whole_rows = "FORCE INDEX (PRIMARY)" * any(index.name == "PRIMARY" for index in table.indexes)
        return not await session.raw(f"SELECT 1 FROM {self.name(table)} {whole_rows} LIMIT 1 OFFSET {rows}")

    async def _is_quick(self, session: Session, table: TableInfo) -> bool:
        if table.estimated_rows > 2 * self.most_rows_under_lock:
            return False
        # The first reading may have to fill the server's cache.
        for _ in range(3):
            started = time.monotonic()
            if not await self._is_within(session, table, self.most_rows_under_lock):
                return False
            if time.monotonic() - started < _QUICK_SCAN:
                return True
        return False

    def script(self, steps: Sequence[Step], deadline: float) -> list[str]:
        blocks = [self.script_header]
        for step in steps:
            if step.table is None:
                blocks.append(terminated(step.statements))
            else:
                blocks += (self.retry_block(step.table, sql, deadline) for sql in step.statements)
        return blocks

    script_header = (
        "-- Run with the mysql client, on MySQL (for MariaDB, use a mariadb:// URL). Needs CREATE ROUTINE.\n"
        "-- Each ALTER waits for a free moment if this role may read performance_schema.metadata_locks.\n"
        "SET NAMES utf8mb4;\nSET SESSION lock_wait_timeout = 1;"
    )

    def retry_block(self, table: TableInfo, sql: str, deadline: float) -> str:
        look = (
            f"    BEGIN\n      DECLARE CONTINUE HANDLER FOR {Code.TABLE_ACCESS_DENIED:d} BEGIN END;\n"
            f"      SELECT COUNT(*) INTO busy FROM {holders(self, table)};\n    END;\n"
        )
        # A procedure would lock the tables that it names for as long as it runs, so the ALTER is dynamic.
        execute = "PREPARE step FROM @a2a_db_step; EXECUTE step"
        return (
            f"SET @a2a_db_step = {self.literal(sql)};\n"
            "DROP PROCEDURE IF EXISTS a2a_db_step;\nDELIMITER //\n"
            "CREATE PROCEDURE a2a_db_step() SQL SECURITY INVOKER BEGIN\n"
            f"{self.retry_loop(execute, deadline, look)}END//\n"
            "DELIMITER ;\nCALL a2a_db_step();\nDROP PROCEDURE a2a_db_step;"
        )

    def retry_loop(self, sql: str, deadline: float, look: str = "") -> str:
        return (
            "  DECLARE busy INT DEFAULT 0;\n"
            f"  DECLARE give_up DATETIME(6) DEFAULT SYSDATE(6) + INTERVAL {deadline:g} SECOND;\n"
            f"  retry: LOOP\n{look}"
            # After a wait in line, traffic gets three times as long to itself.
            "    IF busy = 0 THEN BEGIN\n"
            f"      DECLARE EXIT HANDLER FOR {Code.LOCK_WAIT_TIMEOUT:d} DO SLEEP(3 * @@lock_wait_timeout);\n"
            f"      {sql};\n      LEAVE retry;\n    END; END IF;\n"
            "    IF SYSDATE(6) > give_up THEN\n"
            "      SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'The table was never free. Is a transaction open?';\n"
            "    END IF;\n    DO SLEEP(0.005);\n  END LOOP;\n"
        )


async def _run_plainly(session: Session, steps: Sequence[Step], done: Done) -> None:
    for step in steps:
        await session.change(step.statements)
        done(step)
