"""MySQL, with its binary-log replica."""

import os
import signal
from contextlib import contextmanager
from types import MappingProxyType

from sqlalchemy.exc import DBAPIError

from tests.support.commands import run
from tests.support.servers.base import NetworkServer
from tests.support.servers.binaries import find

FAST = {
    "innodb-flush-log-at-trx-commit": 2,
    "innodb-doublewrite": "OFF",
    "loose-innodb-flush-method": "nosync",
    "sync-binlog": 0,
    "log-bin": "binlog",
}
SYSTEM_DATABASES = {"information_schema", "mysql", "performance_schema", "sys"}
NO_SUCH_THREAD = 1094


class MySQL(NetworkServer):
    engine_name = "mysql"
    stores_rows_in_key_order = True
    long_text = "LONGTEXT"
    _scheme = "mysql+aiomysql"
    _system_database = "mysql"
    _create_user = "CREATE USER {user} IDENTIFIED BY '{password}'"
    _connect_errors = (OSError,)
    _connect_args = _account = MappingProxyType({})
    _stop_signal = signal.SIGTERM
    _crash_signal = signal.SIGKILL
    _client = "mysql"
    _dump = ("mysqldump", "--source-data")
    _log_position = "SHOW BINARY LOG STATUS"
    _wait_for_position = "SOURCE_POS_WAIT"
    _follow = (
        "CHANGE REPLICATION SOURCE TO SOURCE_HOST='{0.host}', SOURCE_PORT={0.port}, SOURCE_SSL=1, "
        "SOURCE_USER='{0.user}', SOURCE_PASSWORD='{0.password}', SOURCE_CONNECT_RETRY=1"
    )

    def _find_program(self):
        # Debian installs MariaDB under MySQL's names too.
        return find("mysql", "mysqld", accept=lambda path: "MariaDB" not in run(path, "--version").stdout)

    def _tool(self, name):
        return find(self.engine_name, name, near=self.program)

    def _basic_options(self):
        as_root = not (os.geteuid() or self._account)
        return ["--no-defaults", f"--datadir={self.folder}/data", *["--user=root"] * as_root]

    def _create_data_folder(self):
        run(self.program, *self._basic_options(), "--initialize-insecure").check()

    def _initialize(self):
        self._create_data_folder()
        (self.folder / "init.sql").write_text(
            "SET sql_log_bin = 0;\n"
            f"CREATE USER IF NOT EXISTS {self.user} IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {self.user} WITH GRANT OPTION;\n"
        )

    def _own_settings(self):
        return {"mysqlx": "OFF"}

    def _command(self):
        settings = {
            "bind-address": self.host,
            "port": self.port,
            "server-id": self.port,
            "report-host": self.host,
            "skip-name-resolve": "ON",
            "socket": self.folder / "socket",
            "pid-file": self.folder / "pid",
            "tmpdir": self.folder,
            "init-file": self.folder / "init.sql",
            "ssl-ca": self.ca_file,
            "ssl-cert": self.folder / "server.pem",
            "ssl-key": self.folder / "server.key",
            **self._own_settings(),
            **({} if self.durable else FAST),
            **({"read-only": "ON", "replicate-wild-ignore-table": "mysql.%"} if self.primary else {}),
            **self.settings,
        }
        return [self.program, *self._basic_options(), *(f"--{k}={v}" for k, v in settings.items())]

    def _open(self):
        super()._open()
        if self.primary:
            self._copy_and_follow(self.primary)

    def _copy_and_follow(self, primary):
        """Of the primary's accounts, a replica has only the admin."""
        names = {name for (name,) in primary.sql("SHOW DATABASES")} - SYSTEM_DATABASES
        if not names:
            raise RuntimeError("create a database before its replica")
        dump = self.folder / "dump.sql"
        options = ["--single-transaction", "--hex-blob", f"--result-file={dump}", "--databases", *names]
        # mariadb-dump crashes if the server cannot scan its current log, as after a test with large rows.
        primary.sql("FLUSH BINARY LOGS")
        primary._run_client(*self._dump, *options)
        self.sql(self._follow.format(primary))
        with dump.open("rb") as script:
            self._run_client(self._client, stdin=script)
        self.sql("START REPLICA")

    def _run_client(self, program, *args, **options):
        login = [f"--host={self.host}", f"--port={self.port}", f"--user={self.user}"]
        command = [self._tool(program), "--no-defaults", *login, "--default-character-set=utf8mb4", *args]
        return run(*command, env={"MYSQL_PWD": self.password}, **options).check()

    def drop_database(self, name):
        self.cut_connections(name)
        self.sql(f"DROP DATABASE IF EXISTS {name}")

    def cut_connections(self, database):
        """Ends every session on the database, and returns their number."""
        with self.session() as session:
            threads = session.sql(
                "SELECT id FROM information_schema.processlist WHERE db = :name AND id <> CONNECTION_ID()",
                name=str(database),
            )
            for (thread,) in threads:
                try:
                    session.sql(f"KILL {thread}")
                except DBAPIError as error:
                    if error.orig.args[0] != NO_SUCH_THREAD:
                        raise
        return len(threads)

    def run_script(self, sql, database):
        return self._run_client(self._client, database, input=sql)

    def pause(self):
        self.sql("STOP REPLICA SQL_THREAD")

    def resume(self):
        self.sql("START REPLICA SQL_THREAD")

    def promote(self):
        self.sql("STOP REPLICA")
        self.sql("RESET REPLICA ALL")
        self.sql("SET GLOBAL read_only = OFF")

    def _hand_over_commits(self, standby):
        with self.session() as session:
            session.sql("FLUSH TABLES WITH READ LOCK")
            [(log, position, *_)] = session.sql(self._log_position)
            [(events,)] = standby.sql(f"SELECT {self._wait_for_position}('{log}', {position}, 60)")
            assert events is not None and events >= 0, "the standby did not catch up"
            self.stop(crash=True)

    @contextmanager
    def read_only(self):
        """It binds the admin too. Open sessions stay connected."""
        self.sql("SET GLOBAL super_read_only = ON")
        try:
            yield
        finally:
            self.sql("SET GLOBAL read_only = OFF")
