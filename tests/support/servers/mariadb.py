"""MariaDB, where it differs from MySQL.

Its stock settings have no binary log: a durable server needs `settings={"log-bin": "binlog"}` for a replica.
"""

from tests.support.commands import run
from tests.support.servers.binaries import find
from tests.support.servers.mysql import MySQL


class MariaDB(MySQL):
    engine_name = "mariadb"
    _client = "mariadb"
    _dump = ("mariadb-dump", "--master-data")
    _follow = (
        "CHANGE MASTER TO MASTER_HOST='{0.host}', MASTER_PORT={0.port}, "
        "MASTER_USER='{0.user}', MASTER_PASSWORD='{0.password}', MASTER_CONNECT_RETRY=1"
    )

    def _find_program(self):
        return find(self.engine_name, "mariadbd")

    def _create_data_folder(self):
        options = [*self._basic_options(), "--skip-test-db", "--skip-name-resolve"]
        # Without its own, a starting server deletes the temporary tables of every other.
        run(self._tool("mariadb-install-db"), *options, f"--tmpdir={self.folder}").check()

    def _own_settings(self):
        # Distributions set this in the option files, which are not read; the built-in default is latin1.
        return {"character-set-server": "utf8mb4"}
