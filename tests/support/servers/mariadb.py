"""MariaDB, where it differs from MySQL.

Its stock settings have no binary log: a durable server needs `settings={"log-bin": "binlog"}` for a replica.
"""

from contextlib import contextmanager

from tests.support.commands import run
from tests.support.servers.binaries import find
from tests.support.servers.mysql import MySQL


class MariaDB(MySQL):
    engine_name = "mariadb"
    # There is no super_read_only, so nothing keeps the admin from writing.
    operator = "operator"
    _client = "mariadb"
    _dump = ("mariadb-dump", "--master-data")
    _log_position = "SHOW MASTER STATUS"
    _wait_for_position = "MASTER_POS_WAIT"
    _follow = (
        "CHANGE MASTER TO MASTER_HOST='{0.host}', MASTER_PORT={0.port}, "
        "MASTER_USER='{0.user}', MASTER_PASSWORD='{0.password}', MASTER_CONNECT_RETRY=1"
    )

    def _find_program(self):
        return find(self.engine_name, "mariadbd")

    def _create_data_folder(self):
        options = [*self._basic_options(), "--skip-test-db", "--skip-name-resolve"]
        # Without its own, a starting server deletes the temporary tables of every other.
        run(
            self._tool("mariadb-install-db"), *options, f"--tmpdir={self.folder}", cwd=self.folder, **self._account
        ).check()

    def _initialize(self):
        super()._initialize()
        with (self.folder / "init.sql").open("a") as script:
            script.write(
                f"CREATE USER IF NOT EXISTS {self.operator} IDENTIFIED BY '{self.password}';\n"
                f"GRANT ALL ON *.* TO {self.operator};\n"
                f"REVOKE READ_ONLY ADMIN ON *.* FROM {self.operator};\n"
            )

    @contextmanager
    def read_only(self):
        self.sql("SET GLOBAL read_only = ON")
        try:
            yield
        finally:
            self.sql("SET GLOBAL read_only = OFF")

    def _own_settings(self):
        # Distributions set this in the option files, which are not read; the built-in default is latin1.
        return {"character-set-server": "utf8mb4"}
