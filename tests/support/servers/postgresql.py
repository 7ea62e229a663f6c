"""PostgreSQL, with its streaming standby."""

import re
import signal
from contextlib import contextmanager

from asyncpg import PostgresError

from tests.support.commands import run
from tests.support.servers.base import NetworkServer
from tests.support.servers.binaries import find
from tests.support.servers.pgbouncer import pgbouncer
from tests.support.servers.process import unprivileged
from tests.support.waiting import wait_until

FAST = {"fsync": "off", "full_page_writes": "off"}


class PostgreSQL(NetworkServer):
    engine_name = "postgresql"
    text_to_json = "CAST({} AS json)"
    _scheme = "postgresql+asyncpg"
    _system_database = "postgres"
    _create_user = "CREATE ROLE {user} LOGIN PASSWORD '{password}'"
    _connect_errors = (OSError, PostgresError)
    _stop_signal = signal.SIGINT
    # Recovery follows, as after SIGKILL, but no backend or shared memory is left behind.
    _crash_signal = signal.SIGQUIT

    @property
    def _connect_args(self):
        return {"ssl": False}

    @property
    def _account(self):
        return unprivileged()

    def _find_program(self):
        return find(self.engine_name, "postgres")

    def _tool(self, name):
        return find(self.engine_name, name, near=self.program)

    def _client_url(self, database):
        return self.url(database).replace("+asyncpg", "")

    def _initialize(self):
        if self.primary:
            source = self.primary._client_url(self._system_database)
            command = [
                self._tool("pg_basebackup"),
                "--write-recovery-conf",
                "--checkpoint=fast",
                "-d",
                source,
            ]
        else:
            (self.folder / "password").write_text(self.password)
            (self.folder / "password").chmod(0o644)
            command = [self._tool("initdb"), "-U", self.user, "--pwfile=password", "--auth=scram-sha-256"]
            command += ["--encoding=UTF8", "--locale=C"]
        run(*command, "--no-sync", "-D", self.folder / "data", cwd=self.folder, **self._account).check()

    def _command(self):
        settings = {
            "listen_addresses": self.host,
            "port": self.port,
            "unix_socket_directories": "",
            "ssl": "on",
            "ssl_cert_file": self.folder / "server.pem",
            "ssl_key_file": self.folder / "server.key",
            **({} if self.durable else FAST),
            **self.settings,
        }
        return [self.program, "-D", self.folder / "data", *(f"--{k}={v}" for k, v in settings.items())]

    def drop_database(self, name):
        self.sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def cut_connections(self, database):
        """Ends every session on the database, and returns their number."""
        ended = self.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = :name AND backend_type = 'client backend' AND pid <> pg_backend_pid()",
            name=str(database),
        )
        return len(ended)

    def run_script(self, sql, database):
        options = ["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=-"]
        return run(self._tool("psql"), *options, self._client_url(database), input=sql).check()

    def pause(self):
        self.sql("SELECT pg_wal_replay_pause()")

    def resume(self):
        self.sql("SELECT pg_wal_replay_resume()")

    def promote(self):
        self.sql("SELECT pg_promote()")

    def _hand_over_commits(self, standby):
        wait_until(lambda: self.sql("SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'"), "the standby")
        # A clean stop waits until the standby has all of the log.
        self.stop()

    @contextmanager
    def read_only(self):
        """Open sessions stay connected, and find their next transaction read-only."""
        self._set_read_only("on")
        try:
            yield
        finally:
            self._set_read_only("off")

    def _set_read_only(self, value):
        self.sql(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        self.sql("SELECT pg_reload_conf()")
        wait_until(lambda: self.sql("SHOW default_transaction_read_only") == [(value,)], "the reload")

    def pgbouncer(self, database, **settings):
        """A context manager: the database's URL through PgBouncer in transaction mode."""
        return pgbouncer(self, database, settings)


class NewPostgreSQL(PostgreSQL):
    """Release 17 or later, which has settings that Debian's lacks."""

    def _find_program(self):
        def is_new(path):
            return int(re.search(r"\d+", run(path, "--version").stdout)[0]) >= 17

        return find("postgresql_new", "postgres", accept=is_new)

    def _tool(self, name):
        return self.program.parent / name
