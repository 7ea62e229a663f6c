"""PostgreSQL: transactions, and writing many rows at once."""

import secrets
from collections.abc import Sequence
from typing import Any

from a2a_db.db.postgresql.sentry import AS_LOGIN, Sentry
from a2a_db.db.remote import NOTICEABLE, RemoteSession
from a2a_db.db.session import LONG_LEASE, SHORT_LEASE, Session, Values
from a2a_db.db.table_info import TableInfo

LOCK_TIMEOUT = "50ms"
_NAME = "a2a-db:"
OURS = f"datname = current_database() AND strpos(application_name, '{_NAME}') > 0"
# A session, in words, from its row of pg_stat_activity.
NAMED = "concat('pid ', pid, ' of ', usename, ' from ' || host(client_addr))"


class PostgreSQLSession(RemoteSession):
    _sentry: Sentry | None = None
    _guarded = False

    async def prepare(self) -> None:
        await super().prepare()
        # Behind a pooler a session has no process of its own, but its name follows it from one to the next.
        self.key = secrets.randbits(48)
        self.tag = f"{_NAME}{self.key:012x}"
        async with self.transaction():
            [(given, process)] = await self.raw("SELECT current_setting('application_name'), pg_backend_pid()")
        self._given_name = given
        # A pooler reports a process id of its own.
        self.pooled = self.driver.get_server_pid() != process
        await self._rename(f"{given.removesuffix('a2a-db')[:40]} {self.tag}".strip())

    async def release(self) -> None:
        await self._rename(self._given_name)

    async def _rename(self, name: str) -> None:
        await self.packet(f"SET application_name = {literal(name)}")

    @property
    def timeouts(self) -> list[str]:
        """The settings by which a server limits how long work may take. Ours is limited by the deadline."""
        release = self.connection.dialect.server_version_info or (0,)
        return ["statement_timeout", *["transaction_timeout"] * (release >= (17,))]

    @property
    def no_timeouts(self) -> str:
        return "; ".join(f"SET LOCAL {name} = 0" for name in self.timeouts)

    async def begin(self, *, snapshot: bool = False) -> None:
        self._guarded = False
        level = "REPEATABLE READ READ ONLY" if snapshot else "READ COMMITTED"
        await self.packet(
            f"BEGIN ISOLATION LEVEL {level}; {self.no_timeouts};"
            f" SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'; SET LOCAL row_security = off; SET LOCAL jit = off;"
            f" SET LOCAL idle_in_transaction_session_timeout = '{self.lease(LONG_LEASE)}s'"
        )

    async def begin_writing(self) -> None:
        if self._guarded:
            return
        self._guarded = True
        self._sentry = self._sentry or Sentry(self._open_another, self.tag, self.no_timeouts)
        key = await self._sentry.ready(self.patience)
        seconds = self.lease(SHORT_LEASE)
        await self.packet(
            f"SET LOCAL idle_in_transaction_session_timeout = '{seconds}s'; SELECT pg_advisory_xact_lock({key})"
        )
        self._sentry.guard(key, seconds)

    async def end(self, *, commit: bool) -> None:
        await self.packet("COMMIT" if commit else "ROLLBACK")

    async def packet(self, sql: str) -> Sequence[Any]:
        """The statements are one transaction, and their rows are not returned."""
        return await self.together(sql)

    async def dismiss_helpers(self) -> None:
        if self._sentry:
            sentry, self._sentry = self._sentry, None
            await sentry.close()

    async def silent_runs(self) -> list[str]:
        async with self.transaction():
            await self.packet(AS_LOGIN)
            found = await self.raw(f"SELECT {NAMED} {_silent_for(NOTICEABLE)}")
            await self.end_overdue_runs()
        return [name for (name,) in found]

    async def end_overdue_runs(self) -> None:
        """The server keeps the lease of a session that is idle. One that stopped within a statement is ours to end."""
        await self.packet(
            f"DO $$ BEGIN PERFORM pg_terminate_backend(pid) {_silent_for(LONG_LEASE)} AND state = 'active';"
            " EXCEPTION WHEN insufficient_privilege THEN END $$"
        )

    async def send(self, driver: Any, sql: str) -> Sequence[Any]:
        await driver.execute(sql)
        return ()

    def terminate(self) -> None:
        self.driver.terminate()

    async def is_at_work(self, witness: RemoteSession) -> bool:
        async with witness.transaction():
            await witness.packet(AS_LOGIN)
            return bool(await witness.raw(f"SELECT 1 {self.at_work}"))

    @property
    def at_work(self) -> str:
        """The end of a query for this session's row of activity, while the server works for it."""
        return (
            f"FROM pg_stat_activity WHERE strpos(application_name, '{self.tag}') > 0 AND state = 'active'"
            " AND wait_event_type IS DISTINCT FROM 'Client'"
        )

    async def update_rows(self, table: TableInfo, keys: Sequence[str], columns: Sequence[str], rows: Values) -> None:
        source, values = _unnest(self, table, (*keys, *columns))
        assignments = ", ".join(f"{self.quote(name)} = {values[name]}" for name in columns)
        matches = " AND ".join(f"t.{self.quote(name)} = {values[name]}" for name in keys)
        # Naming the keys once more keeps the planner from scanning the table to hash it.
        first = f"t.{self.quote(keys[0])} = ANY (CAST(:c0 AS text[]))"
        await _run(
            self,
            f"UPDATE {self.quote(table)} t SET {assignments} FROM {source} WHERE {matches} AND {first}",
            rows,
        )

    async def insert_rows(self, table: TableInfo, columns: Sequence[str], rows: Values) -> None:
        source, values = _unnest(self, table, columns)
        names = ", ".join(map(self.quote, columns))
        await _run(
            self,
            f"INSERT INTO {self.quote(table)} ({names}) SELECT {', '.join(values.values())} FROM {source}",
            rows,
        )


def _unnest(session: Session, table: TableInfo, columns: Sequence[str]) -> tuple[str, dict[str, str]]:
    """A FROM item over one array per column, and the expression for each column's value."""
    arrays, values = [], {}
    for number, name in enumerate(columns):
        info = table.columns[name]
        values[name], sent_as = f"v.c{number}", "text"
        if info.type.startswith("json"):
            values[name], sent_as = f"CAST(convert_from(v.c{number}, 'UTF8') AS {info.type})", "bytea"
        elif info.is_time:
            sent_as = "timestamp"
        elif info.type in ("bytea", "integer", "boolean"):
            sent_as = info.type
        arrays.append(f"CAST(:c{number} AS {sent_as}[])")
    aliases = ", ".join(f"c{number}" for number in range(len(columns)))
    return f"unnest({', '.join(arrays)}) AS v({aliases})", values


async def _run(session: Session, sql: str, rows: Values) -> None:
    arrays = {f"c{number}": list(values) for number, values in enumerate(zip(*rows, strict=True))}
    await session.rows(sql, **arrays)


def _silent_for(seconds: int) -> str:
    return (
        f"FROM pg_stat_activity WHERE {OURS} AND xact_start IS NOT NULL AND wait_event_type = 'Client'"
        f" AND state_change < clock_timestamp() - interval '{seconds} s'"
    )


def literal(text: str) -> str:
    """A backslash in a plain literal means what standard_conforming_strings says."""
    quoted = "'" + text.replace("'", "''") + "'"
    return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted
