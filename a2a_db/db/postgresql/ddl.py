"""PostgreSQL: online schema changes."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import cast

from sqlalchemy import Table

from a2a_db.db.catalog import GUARD, GUARD_MESSAGE, UPDATE_GUARD, V03_CONFIG_MARKS
from a2a_db.db.database import Database
from a2a_db.db.ddl import Ddl, Done, Step, terminated
from a2a_db.db.postgresql import building, turn
from a2a_db.db.postgresql.session import LOCK_TIMEOUT, PostgreSQLSession, literal
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.formats import V10

log = logging.getLogger(__name__)

_SHORT_WAITS = f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'"


class PostgreSQLDdl(Ddl):
    longest_index_name = 63

    def literal(self, text: str) -> str:
        return literal(text)

    def grant(self, table: Table, privileges: Sequence[str], role: str) -> tuple[str, ...]:
        statements = super().grant(table, privileges, role)
        if (serial := table.autoincrement_column) is None:
            return statements
        return (
            *statements,
            f"GRANT USAGE ON SEQUENCE {self.name(table, f'{table.name}_{serial.name}_seq')} TO {role}",
        )

    def may_grant(self, table: TableInfo | None) -> bool:
        return table is None or "owned" in table.traits

    def add_columns(self, table: TableInfo, definitions: Sequence[str], summary: str) -> Step:
        clauses = ", ".join(f"ADD COLUMN IF NOT EXISTS {definition}" for definition in definitions)
        return Step(summary, (f"ALTER TABLE {self.name(table)} {clauses}",), table)

    def drop_columns(self, table: TableInfo, names: Sequence[str], summary: str) -> Step:
        clauses = ", ".join(f"DROP COLUMN IF EXISTS {self.quote(name)}" for name in names)
        return Step(summary, (f"ALTER TABLE {self.name(table)} {clauses}",), table)

    def create_index(self, table: TableInfo, name: str, columns: Sequence[str], summary: str) -> list[Step]:
        index, key = self.name(table, name), f"{self.name(table)} ({self.column_list(columns)})"
        if table.partitions is None:
            # A build that was cut short leaves an invalid index, which IF NOT EXISTS would accept.
            drop = f"DROP INDEX CONCURRENTLY IF EXISTS {index}"
            invalid = any(found.name == name and not found.valid for found in table.indexes)
            create = f"CREATE INDEX CONCURRENTLY IF NOT EXISTS {self.quote(name)} ON {key}"
            repair = (
                f"SELECT {self.literal(drop)} FROM pg_index\n"
                f"WHERE indexrelid = to_regclass({self.literal(index)}) AND NOT indisvalid \\gexec"
            )
            return [Step(summary, (drop, create) if invalid else (create,), table, True, repair)]

        # A partitioned table has no concurrent build. Its index turns valid when every partition's is attached.
        steps = [Step(summary, (f"CREATE INDEX IF NOT EXISTS {self.quote(name)} ON ONLY {key}",), table)]
        for partition in table.partitions:
            found = partition.index_on(columns)
            child = found.name if found else self.index_name(f"{partition.name}_{'_'.join(columns)}_idx")
            if found is None:
                steps += self.create_index(partition, child, columns, "")
            if found is None or not found.attached:
                steps.append(
                    Step(
                        "",
                        (f"ALTER INDEX {index} ATTACH PARTITION {self.name(partition, child)}",),
                        partition,
                    )
                )
        return steps

    def drop_index(self, table: TableInfo, name: str, summary: str) -> Step:
        return Step(summary, (f"DROP INDEX IF EXISTS {self.name(table, name)}",), table)

    def set_default_owner(self, table: TableInfo, owner: str | None) -> tuple[str, ...]:
        change = "DROP DEFAULT" if owner is None else f"SET DEFAULT {self.literal(owner)}"
        return (f"ALTER TABLE {self.name(table)} ALTER COLUMN owner {change}",)

    def add_guard(self, table: TableInfo) -> tuple[str, ...]:
        # A trigger, because a CHECK violation would copy the row into the server's log.
        body = f"BEGIN RAISE not_null_violation USING MESSAGE = {self.literal(GUARD_MESSAGE)}; END"
        return (
            f"CREATE OR REPLACE FUNCTION {self._guard_function(table)} RETURNS trigger LANGUAGE plpgsql AS $${body}$$",
            *self.hand_over("FUNCTION", self._guard_function(table), table),
            f"DROP TRIGGER IF EXISTS {GUARD} ON {self.name(table)}",
            f"CREATE TRIGGER {GUARD} BEFORE INSERT ON {self.name(table)} FOR EACH ROW"
            f" WHEN (NEW.protocol_version IS NULL) EXECUTE FUNCTION {self._guard_function(table)}",
            *(self._update_guard(table) if "config_data" in table.columns else ()),
        )

    def _update_guard(self, table: TableInfo) -> tuple[str, ...]:
        marks = " OR ".join(f"position('{mark}' IN NEW.config_data) > 0" for mark in V03_CONFIG_MARKS)
        return (
            f"DROP TRIGGER IF EXISTS {UPDATE_GUARD} ON {self.name(table)}",
            f"CREATE TRIGGER {UPDATE_GUARD} BEFORE UPDATE ON {self.name(table)} FOR EACH ROW"
            f" WHEN (NEW.protocol_version = '{V10}' AND NEW.config_data <> OLD.config_data AND ({marks}))"
            f" EXECUTE FUNCTION {self._guard_function(table)}",
        )

    def drop_guard(self, table: TableInfo) -> tuple[str, ...]:
        return (
            f"DROP TRIGGER IF EXISTS {GUARD} ON {self.name(table)}",
            f"DROP TRIGGER IF EXISTS {UPDATE_GUARD} ON {self.name(table)}",
            f"DROP FUNCTION IF EXISTS {self._guard_function(table)}",
        )

    def _guard_function(self, table: TableInfo) -> str:
        return self.name(table, self.index_name(f"{GUARD}_{table.name}")) + "()"

    @asynccontextmanager
    async def exclusive(self, database: Database, session: Session) -> AsyncIterator[None]:
        async with database.side_session() as side, turn.taken(database, cast(PostgreSQLSession, side)) as self._turn:
            yield

    async def run(self, database: Database, session: Session, steps: Sequence[Step], done: Done) -> None:
        assert isinstance(session, PostgreSQLSession)
        for step in steps:
            if step.builds:
                await building.run(database, session, self._turn.session, step.statements)
            else:
                # One packet is one transaction, which the server ends without another word from us.
                sql = terminated([session.local_settings, *self._with_short_waits(step), self._turn.fence])
                log.debug("%s", terminated(step.statements))
                await session.packet(sql)
            done(step)

    def _with_short_waits(self, step: Step) -> list[str]:
        if step.table is None:
            return list(step.statements)
        return [
            # This lock holds up no traffic, so it may wait long enough for autovacuum to give way.
            "SET LOCAL lock_timeout = '2s'",
            f"LOCK TABLE {self.name(step.table)} IN SHARE UPDATE EXCLUSIVE MODE",
            _SHORT_WAITS,
            *step.statements,
        ]

    def script(self, steps: Sequence[Step], deadline: float) -> list[str]:
        blocks = ["-- Run with psql, outside any transaction.\n\\set ON_ERROR_STOP on"]
        for step in steps:
            if step.builds:
                blocks.append(f"{step.script_first}\n{step.statements[-1]};")
            elif step.table is None:
                blocks.append(terminated(["BEGIN", *step.statements, "COMMIT"]))
            else:
                blocks.append(self._retry_block(step, deadline))
        return blocks

    def _retry_block(self, step: Step, deadline: float) -> str:
        body = terminated(self._with_short_waits(step), " " * 6)
        tag = "$retry$"
        while tag in body:
            tag = f"{tag[:-1]}_$"
        return (
            f"DO {tag} BEGIN\n  LOOP\n    BEGIN\n{body}\n      RETURN;\n"
            "    EXCEPTION WHEN lock_not_available THEN\n"
            f"      IF clock_timestamp() > now() + interval '{deadline:g} s' THEN RAISE; END IF;\n"
            f"    END;\n    PERFORM pg_sleep(0.5);\n  END LOOP;\nEND {tag};"
        )
