"""What all engines share, and what those that listen on a port add."""

import secrets
import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from tests.support import sql
from tests.support.database import Database
from tests.support.servers.process import HOST, Daemon, free_port, hand_over, temporary_folder
from tests.support.servers.tls import write_certificates


class Server:
    """A context manager. `durable=True` keeps the stock settings; otherwise nothing waits for the disk.

    Either way, a crash of the server alone loses no commit.
    """

    stores_rows_in_key_order = False
    long_text = "TEXT"
    text_to_json = "{}"
    empty_table = "TRUNCATE {}"

    def __init__(self, *, durable=False):
        self.durable = durable
        self._cleanup = ExitStack()

    def __enter__(self):
        try:
            self._open()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _open(self):
        self.folder = self._cleanup.enter_context(temporary_folder(self.engine_name, in_memory=not self.durable))

    @contextmanager
    def database(self):
        """A fresh, empty database, dropped afterwards."""
        database = Database(self, f"test_{secrets.token_hex(6)}")
        self.create_database(database.name)
        try:
            yield database
        finally:
            database.drop()


@dataclass(frozen=True)
class User:
    name: str
    password: str
    url: str


class NetworkServer(Server):
    host = HOST
    user = "admin"
    # An account with the same password that may do all but write while the server is read-only.
    operator = user

    def __init__(self, *, durable=False, settings=None, primary=None):
        """`settings` are the server's own options, by name. `primary` is for `replica()` to pass."""
        super().__init__(durable=durable)
        self.settings = dict(settings or {})
        self.primary = primary
        self.program = self._find_program()
        self.password = primary.password if primary else secrets.token_hex(12)
        self._daemon = None
        self._borrowed = False

    @property
    def address(self):
        return {"port": self.port, "password": self.password, "folder": str(self.folder)}

    @classmethod
    def borrow(cls, address):
        """A server that another process runs."""
        server = cls()
        server.port, server.password = address["port"], address["password"]
        server.folder = Path(address["folder"])
        server._borrowed = True
        return server

    @property
    def ca_file(self):
        return self.folder / "ca.pem"

    def _open(self):
        super()._open()
        if self.primary:
            for name in ("ca.pem", "server.pem", "server.key"):
                shutil.copy(self.primary.folder / name, self.folder)
        else:
            write_certificates(self.folder)
        hand_over(self.folder, self._account)
        self._initialize()
        self.port = free_port()
        self._cleanup.callback(self.stop, crash=True)
        self.start()

    def start(self):
        """Does nothing if the server runs already."""
        if not (self._daemon or self._borrowed):
            self._daemon = Daemon(
                self._command(),
                self.folder,
                ready=self._answers,
                crash_signal=self._crash_signal,
                account=self._account,
            )

    def stop(self, crash=False):
        if self._borrowed:
            raise RuntimeError("only the process that started a server can stop it")
        if self._daemon:
            self._daemon.end(self._crash_signal if crash else self._stop_signal)
            self._daemon = None

    def restart(self, crash=False):
        self.stop(crash)
        self.start()

    def _answers(self):
        try:
            return self.sql("SELECT 1")
        except (DBAPIError, *self._connect_errors):
            return False

    def url(self, database, *, user=None, password=None, port=None):
        login = f"{user or self.user}:{password or self.password}"
        return f"{self._scheme}://{login}@{self.host}:{port or self.port}/{database}"

    def session(self, database=None):
        return sql.session(self.url(database or self._system_database), **self._connect_args)

    def sql(self, statement, /, **params):
        with self.session() as session:
            return session.sql(statement, **params)

    def create_database(self, name):
        self.sql(f"CREATE DATABASE {name}")

    def create_user(self, database, *grants):
        """Each grant is a statement, run in the database: `GRANT SELECT ON tasks TO {user}`.

        `{database}` is filled in too.
        """
        name, password = f"user_{secrets.token_hex(6)}", secrets.token_hex(12)
        with self.session(database) as session:
            for statement in (self._create_user, *grants):
                session.sql(statement.format(user=name, password=password, database=database))
        return User(name, password, self.url(database, user=name, password=password))

    def replica(self):
        """A context manager: a second server that follows this one, with `pause()` and `resume()`."""
        return type(self)(durable=self.durable, settings=self.settings, primary=self)

    def fail_over(self):
        """This server stops, and a standby that has all its commits takes its place, on another port."""
        standby = self._cleanup.enter_context(self.replica())
        self._hand_over_commits(standby)
        self.port, self.folder, self._daemon, standby._daemon = standby.port, standby.folder, standby._daemon, None
        # Clients meet the standby before it takes writes.
        standby.promote()
