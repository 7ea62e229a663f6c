"""MySQL: a session, and its leases."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from a2a_db.db.remote import NOTICEABLE, RemoteSession
from a2a_db.db.session import LONG_LEASE, SHORT_LEASE

# The server's own mode may change what a backslash, an empty text or a zero date means.
_MODE = "STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION"
# Seconds. A session that holds nothing may be idle for this long, and then connects again.
_IDLE = 3600
# A named lock marks a session of a2a-db that holds something, since others can see nothing else of its kind.
_MARK = "CONCAT('a2a-db session ', {})"
_SERVER = "CONCAT_WS(' ', @@hostname, @@port, @@server_id)"
_ON_NETWORK = ("Sending to client", "Receiving from client", "Writing to net", "Reading from net")


def _limits(seconds: int) -> str:
    """The server waits between statements, within a packet, and for room to send a result."""
    within = min(seconds, 60)
    return f"SET SESSION wait_timeout = {seconds}, net_read_timeout = {within}, net_write_timeout = {within}"


class MySQLSession(RemoteSession):
    session_settings = "information_schema_stats_expiry = 0, max_execution_time = 0"
    # The seconds of silence that are allowed between transactions.
    _between = _IDLE

    async def prepare(self) -> None:
        await super().prepare()
        # The dialect has chosen its quotes by the server's mode.
        quotes = ",ANSI_QUOTES" * (self.connection.dialect.identifier_preparer.initial_quote == '"')
        galera = await self.together(
            f"SET SESSION autocommit = 1, completion_type = 0, sql_mode = '{_MODE}{quotes}', sql_safe_updates = 0,"
            " sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_auto_is_null = 0,"
            " group_concat_max_len = 67108864,"
            f" innodb_lock_wait_timeout = 1, lock_wait_timeout = 1, {self.session_settings}; COMMIT;"
            f" SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; {_limits(_IDLE)};"
            " SHOW VARIABLES LIKE 'wsrep_on'"
        )
        self.galera = any(value == "ON" for _, value in galera)
        if self.galera:
            # Reads wait for what other nodes have committed.
            await self.raw("SET SESSION wsrep_sync_wait = @@wsrep_sync_wait | 1")
        [(self.id, self._server)] = await self.raw(f"SELECT CONNECTION_ID(), {_SERVER}")

    async def release(self) -> None:
        await self.connection.run_sync(lambda connection: connection.detach())

    async def begin(self, *, snapshot: bool = False) -> None:
        await self.together(f"{_limits(self.lease(LONG_LEASE))}; {self._mark('GET_LOCK({}, 0)')}; START TRANSACTION")

    async def begin_writing(self) -> None:
        await self.raw(_limits(self.lease(SHORT_LEASE)))

    async def end(self, *, commit: bool) -> None:
        verb = "COMMIT" if commit else "ROLLBACK"
        await self.together(f"{verb}; {self._mark('RELEASE_LOCK({})')}; {_limits(self._between)}")

    async def packet(self, sql: str) -> Sequence[Any]:
        """An error skips the rest of the packet and leaves its locks held, so they too are on a lease."""
        try:
            return await self.together(f"{_limits(SHORT_LEASE)}; {sql}; {_limits(self._between)}")
        except Exception:
            with suppress(Exception):
                await self.together(f"ROLLBACK; UNLOCK TABLES; {_limits(self._between)}")
            raise

    @asynccontextmanager
    async def on_lease(self) -> AsyncIterator[None]:
        """For holding something outside a transaction."""
        self._between = LONG_LEASE
        try:
            await self.together(f"{_limits(self._between)}; {self._mark('GET_LOCK({}, 0)')}")
            yield
        finally:
            self._between = _IDLE
            with suppress(Exception):
                await self.together(f"{self._mark('RELEASE_LOCK({})')}; {_limits(self._between)}")

    def _mark(self, call: str) -> str:
        # Some releases of Galera refuse named locks.
        return "DO 0" if self.galera else f"DO {call.format(_MARK.format(self.id))}"

    async def silent_runs(self) -> list[str]:
        marked = f"IS_USED_LOCK({_MARK.format('id')}) = id AND db = DATABASE()"
        return [] if self.galera else await self.named(f"command = 'Sleep' AND time >= {NOTICEABLE} AND {marked}")

    async def named(self, condition: str) -> list[str]:
        """Without PROCESS, only the sessions of this user are found."""
        rows = await self.raw(f"SELECT id, user, host FROM information_schema.processlist WHERE {condition}")
        return [f"connection {number} of {user} from {host}" for number, user, host in rows]

    async def send(self, driver: Any, sql: str) -> Sequence[Any]:
        rows: Sequence[Any] = ()
        async with driver.cursor() as cursor:
            await cursor.execute(sql)
            while True:
                rows = await cursor.fetchall() if cursor.description else rows
                if not await cursor.nextset():
                    return rows

    def terminate(self) -> None:
        self.driver.close()

    async def is_at_work(self, witness: RemoteSession) -> bool:
        # Behind a load balancer the witness may be on another server, where the number is someone else's.
        return bool(
            await witness.rows(
                "SELECT 1 FROM information_schema.processlist WHERE id = :id AND command <> 'Sleep'"
                f" AND COALESCE(state, '') NOT IN {_ON_NETWORK} AND {_SERVER} = :server",
                id=self.id,
                server=self._server,
            )
        )
