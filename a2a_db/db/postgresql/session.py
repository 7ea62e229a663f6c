"""PostgreSQL: a session, and its leases."""

import secrets
from collections.abc import Sequence
from typing import Any

from a2a_db.db.postgresql.sentry import AS_LOGIN, Sentry
from a2a_db.db.remote import NOTICEABLE, RemoteSession
from a2a_db.db.session import LONG_LEASE, SHORT_LEASE

LOCK_TIMEOUT = "50ms"
# Pages that pile up in the kernel are written at the end of a checkpoint, and every live commit waits for that.
_FLUSH_AFTER = "256kB"
_NAME = "a2a-db:"
OURS = "datname = current_database() AND application_name ~ '(^| )a2a-db(:|$)'"
# A session, in words, from its row of pg_stat_activity.
NAMED = "concat('pid ', pid, ' of ', usename, ' from ' || host(client_addr))"


class PostgreSQLSession(RemoteSession):
    _sentry: Sentry | None = None
    _guarded = False

    async def prepare(self) -> None:
        await super().prepare()
        # Behind a pooler a session has no process of its own, so others find it by this tag.
        self.key = secrets.randbits(48)
        self.tag = f"{_NAME}{self.key:012x}"
        names = ["application_name", "backend_flush_after", *self.timeouts]
        settings = ", ".join(f"current_setting('{name}')" for name in names)
        [(process, *values)] = await self.raw(f"SELECT pg_backend_pid(), {settings}")
        self._name = f"{values[0].removesuffix('a2a-db')[:40]} {self.tag}".strip()
        # A pooler reports a process id of its own. Behind one, a SET outside a transaction leaks to other clients.
        self.pooled = self.driver.get_server_pid() != process
        if not self.pooled:
            self._given = dict(zip(names, values, strict=True))
            ours = {"application_name": self._name, "backend_flush_after": _FLUSH_AFTER}
            await self.set(dict.fromkeys(self.timeouts, "0") | ours)

    async def release(self) -> None:
        if not self.pooled:
            await self.set(self._given)

    def tagged(self, sql: str) -> str:
        """For a long statement that cannot be in a transaction."""
        return f"{sql} /* {self.tag} */"

    async def set(self, settings: dict[str, str]) -> None:
        await self.packet("; ".join(f"SET {name} = {literal(value)}" for name, value in settings.items()))

    @property
    def timeouts(self) -> list[str]:
        """The settings by which a server limits how long work may take. Ours is limited by the deadline."""
        release = self.connection.dialect.server_version_info or (0,)
        return ["statement_timeout", *["transaction_timeout"] * (release >= (17,))]

    @property
    def no_timeouts(self) -> str:
        return "; ".join(f"SET LOCAL {name} = 0" for name in self.timeouts)

    @property
    def local_settings(self) -> str:
        """What each transaction starts with."""
        return (
            f"{self.no_timeouts}; SET LOCAL application_name = {literal(self._name)};"
            f" SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'; SET LOCAL row_security = off; SET LOCAL jit = off;"
            f" SET LOCAL backend_flush_after = '{_FLUSH_AFTER}'"
        )

    async def begin(self, *, snapshot: bool = False) -> None:
        self._guarded = False
        level = "REPEATABLE READ READ ONLY" if snapshot else "READ COMMITTED"
        await self.packet(
            f"BEGIN ISOLATION LEVEL {level}; {self.local_settings};"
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
            f"DO $$ BEGIN PERFORM pg_terminate_backend(pid) {_silent_for(2 * LONG_LEASE)} AND state = 'active';"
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
            "FROM pg_stat_activity WHERE state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'"
            f" AND (strpos(application_name, '{self.tag}') > 0 OR strpos(query, '/* ' || '{self.tag}') > 0)"
        )


def _silent_for(seconds: int) -> str:
    return (
        f"FROM pg_stat_activity WHERE {OURS} AND xact_start IS NOT NULL AND wait_event_type = 'Client'"
        f" AND state_change < clock_timestamp() - interval '{seconds} s'"
    )


def literal(text: str) -> str:
    """A backslash in a plain literal means what standard_conforming_strings says."""
    quoted = "'" + text.replace("'", "''") + "'"
    return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted
