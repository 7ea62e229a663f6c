"""SQLite has no server: a folder of files stands in for one."""

from tests.support import sql
from tests.support.commands import run
from tests.support.servers.base import Server
from tests.support.servers.binaries import find


class SQLite(Server):
    engine_name = "sqlite"
    empty_table = "DELETE FROM {}"

    def path(self, database):
        return self.folder / f"{database}.db"

    def url(self, database):
        return f"sqlite+aiosqlite:///{self.path(database)}"

    def session(self, database):
        return sql.session(self.url(database), timeout=30)

    def create_database(self, name):
        self.path(name).touch()

    def drop_database(self, name):
        for file in self.folder.glob(f"{name}.db*"):
            file.unlink(missing_ok=True)

    def run_script(self, sql, database):
        return run(find(self.engine_name, "sqlite3"), "-bail", self.path(database), input=sql).check()
