"""MySQL: online schema changes, in as few statements as possible."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from sqlalchemy import Table

from a2a_db.db.backend import Backend
from a2a_db.db.catalog import GUARD_MESSAGE, Catalog
from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl, Done, Step, terminated, wait_for_turn
from a2a_db.db.mysql.locks import MetadataLocks, holders
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo

_INSTANT = "ALGORITHM=INSTANT"
_ONLINE = "ALGORITHM=INPLACE, LOCK=NONE"
# Up to here a table is indexed in the blink of an eye, so that one lock can cover all the changes to it.
_SMALL_TABLE = 2000


class MySQLDdl(Ddl):
    longest_index_name = 64
    locks_class = MetadataLocks

    def __init__(self, backend: Backend, catalog: Catalog) -> None:
        super().__init__(backend, catalog)
        self._owner_type = backend.exact_string(255).compile(self.dialect)
        self._locks = self.locks_class(self)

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
        instant = not table.traits & {"compressed", "fulltext"}
        clauses = [f"ADD COLUMN {definition}" for definition in definitions]
        return Step(summary, self._alter(table, *clauses, _INSTANT if instant else _ONLINE), table, not instant)

    def drop_columns(self, table: TableInfo, names: Sequence[str], summary: str) -> Step:
        # With no algorithm named, the server drops instantly if it can, and online otherwise.
        clauses = [f"DROP COLUMN {self.quote(name)}" for name in names]
        return Step(summary, self._alter(table, *clauses, "LOCK=NONE"), table, True)

    def create_index(self, table: TableInfo, name: str, columns: Sequence[str], summary: str) -> list[Step]:
        # These row formats index at most 767 bytes of a column.
        prefix = "(191)" if table.traits & {"compact", "redundant"} else ""
        key = ", ".join(self.quote(column) + (prefix if column == "owner" else "") for column in columns)
        return [Step(summary, self._alter(table, f"ADD INDEX {self.quote(name)} ({key})", _ONLINE), table, True)]

    def drop_index(self, table: TableInfo, name: str, summary: str) -> Step:
        return Step(summary, self._alter(table, f"DROP INDEX {self.quote(name)}", _ONLINE), table)

    def set_default_owner(self, table: TableInfo, owner: str) -> tuple[str, ...]:
        return self._alter(table, f"ALTER COLUMN owner SET DEFAULT {self.literal(owner)}", _INSTANT)

    def add_guard(self, table: TableInfo) -> tuple[str, ...]:
        # A CHECK or NOT NULL would rebuild the table, and a trigger needs SUPER. A default changes only the
        # catalog. This one overflows, which is an error in every SQL mode, and the error quotes its text.
        # It depends on the key because MariaDB tries a default on an empty row during every ALTER.
        key = "id" if "context_id" in table.columns else "task_id"
        overflow = f"~0 + LENGTH({key}) * LENGTH({self.literal(GUARD_MESSAGE)})"
        return self._alter(table, f"ALTER COLUMN protocol_version SET DEFAULT ({overflow})", _INSTANT)

    def drop_guard(self, table: TableInfo) -> tuple[str, ...]:
        return self._alter(table, "ALTER COLUMN protocol_version SET DEFAULT NULL", _INSTANT)

    def _alter(self, table: TableInfo, *clauses: str) -> tuple[str, ...]:
        return (f"ALTER TABLE {self.name(table)} {', '.join(clauses)}",)

    @asynccontextmanager
    async def exclusive(self, database: Database, session: Session) -> AsyncIterator[None]:
        # Lock names are server-wide. The lock is on the working session, so it lasts as long as an ALTER does.
        name, schema = (
            "CONCAT('a2a-db ', LEFT(SHA2(COALESCE(:schema, DATABASE()), 256), 40))",
            database.tables.schema,
        )

        async def try_lock() -> bool:
            return bool(await session.value(f"SELECT GET_LOCK({name}, 0)", schema=schema))

        await wait_for_turn(try_lock)
        try:
            yield
        finally:
            with suppress(Exception):
                await session.value(f"SELECT RELEASE_LOCK({name})", schema=schema)

    async def run(self, database: Database, session: Session, steps: Sequence[Step], done: Done) -> None:
        table = steps[0].table
        if table is None:
            await _run_plainly(session, steps, done)
            return
        small = not await session.raw(f"SELECT 1 FROM {self.name(table)} LIMIT 1 OFFSET {_SMALL_TABLE}")
        brief: list[Step] = []
        for step in steps:
            if small or not step.builds:
                brief.append(step)
                continue
            await self._under_lock(database, session, table, brief, done)
            brief = []
            for statement in step.statements:
                await self._locks.run(database, session, table, statement)
            done(step)
        await self._under_lock(database, session, table, brief, done)

    async def _under_lock(
        self, database: Database, session: Session, table: TableInfo, steps: list[Step], done: Done
    ) -> None:
        """LOCK TABLES asks for the lock at once, while an ALTER first prepares and so misses its moment."""
        if not steps:
            return
        try:
            await self._locks.run(database, session, table, f"LOCK TABLES {self.name(table)} WRITE")
            await _run_plainly(session, steps, done)
        finally:
            with suppress(Exception):
                await session.raw("UNLOCK TABLES")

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
            "    BEGIN\n      DECLARE CONTINUE HANDLER FOR 1142 BEGIN END;\n"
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
            "    IF busy = 0 THEN BEGIN\n      DECLARE EXIT HANDLER FOR 1205 DO SLEEP(3 * @@lock_wait_timeout);\n"
            f"      {sql};\n      LEAVE retry;\n    END; END IF;\n"
            "    IF SYSDATE(6) > give_up THEN\n"
            "      SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'The table was never free. Is a transaction open?';\n"
            "    END IF;\n    DO SLEEP(0.005);\n  END LOOP;\n"
        )


async def _run_plainly(session: Session, steps: Sequence[Step], done: Done) -> None:
    for step in steps:
        await session.change(step.statements)
        done(step)
