"""SQLite: schema changes, all in one transaction."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from a2a_db.db.catalog import GUARD, GUARD_MESSAGE, UPDATE_GUARD, V03_CONFIG_MARKS
from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl, Done, Step, terminated
from a2a_db.db.session import Session
from a2a_db.db.sqlite.catalog import OWNER_TRIGGER
from a2a_db.db.sqlite.session import SQLiteSession
from a2a_db.db.table_info import TableInfo
from a2a_db.formats import V10


class SQLiteDdl(Ddl):
    def add_columns(self, table: TableInfo, definitions: Sequence[str], summary: str) -> Step:
        return Step(
            summary,
            tuple(f"ALTER TABLE {self.name(table)} ADD COLUMN {column}" for column in definitions),
            table,
        )

    def drop_columns(self, table: TableInfo, names: Sequence[str], summary: str) -> Step:
        # A column that a trigger uses cannot be dropped.
        drops = (f"ALTER TABLE {self.name(table)} DROP COLUMN {self.quote(name)}" for name in names)
        return Step(
            summary, (*[self._drop_trigger(table, OWNER_TRIGGER)] * ("protocol_version" in names), *drops), table
        )

    def create_index(self, table: TableInfo, name: str, columns: Sequence[str], summary: str) -> list[Step]:
        return [Step(summary, (self.plain_index(table, name, columns),), table)]

    def drop_index(self, table: TableInfo, name: str, summary: str) -> Step:
        return Step(summary, (f"DROP INDEX IF EXISTS {self.quote(name)}",), table)

    def set_default_owner(self, table: TableInfo, owner: str | None) -> tuple[str, ...]:
        # A default cannot be altered without copying the table, so a trigger names the owner of 0.3's inserts.
        if owner is None:
            return (self._drop_trigger(table, OWNER_TRIGGER),)
        action = f"UPDATE {self.name(table)} SET owner = {self.literal(owner)} WHERE rowid = NEW.rowid"
        return (
            self._drop_trigger(table, OWNER_TRIGGER),
            self._on_v03_insert(table, OWNER_TRIGGER, "AFTER", action),
        )

    def add_guard(self, table: TableInfo) -> tuple[str, ...]:
        refuse = f"SELECT RAISE(ABORT, {self.literal(GUARD_MESSAGE)})"
        on_insert = self._on_v03_insert(table, GUARD, "BEFORE", refuse)
        if "config_data" not in table.columns:
            return (on_insert,)
        marks = " OR ".join(f"instr(CAST(NEW.config_data AS TEXT), '{mark}')" for mark in V03_CONFIG_MARKS)
        return (
            *self.drop_guard(table),
            on_insert,
            f"CREATE TRIGGER {self.quote(f'{UPDATE_GUARD}_{table.name}')} BEFORE UPDATE ON {self.name(table)}"
            f" WHEN NEW.protocol_version = '{V10}' AND NEW.config_data <> OLD.config_data AND ({marks})"
            f" BEGIN {refuse}; END",
        )

    def drop_guard(self, table: TableInfo) -> tuple[str, ...]:
        return (self._drop_trigger(table, GUARD), self._drop_trigger(table, UPDATE_GUARD))

    def _on_v03_insert(self, table: TableInfo, prefix: str, when: str, action: str) -> str:
        return (
            f"CREATE TRIGGER {self.quote(f'{prefix}_{table.name}')} {when} INSERT ON {self.name(table)}"
            f" WHEN NEW.protocol_version IS NULL BEGIN {action}; END"
        )

    def _drop_trigger(self, table: TableInfo, prefix: str) -> str:
        return f"DROP TRIGGER IF EXISTS {self.quote(f'{prefix}_{table.name}')}"

    @asynccontextmanager
    async def exclusive(self, database: Database, session: Session) -> AsyncIterator[None]:
        # EXCLUSIVE, so that an open reader makes this fail at once, and not at the commit.
        assert isinstance(session, SQLiteSession)
        await session.begin_writing("EXCLUSIVE")
        async with session.transaction():
            yield

    async def run(self, database: Database, session: Session, steps: Sequence[Step], done: Done) -> None:
        for step in steps:
            await session.change(step.statements)
            done(step)

    def script(self, steps: Sequence[Step], deadline: float) -> list[str]:
        start = "-- Run with the sqlite3 shell. It is all or nothing; if the database is locked, run it again."
        changes = (terminated(step.statements) for step in steps)
        return [f"{start}\n.bail on\n.timeout 1000\nBEGIN EXCLUSIVE;", *changes, "COMMIT;"]
