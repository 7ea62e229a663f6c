"""One database on a test server, and the ways that a test reaches it."""

import subprocess
import sys
from contextlib import contextmanager

from sqlalchemy import make_url
from sqlalchemy.ext.asyncio import create_async_engine

from tests.support.commands import child_environment, run


class Database:
    def __init__(self, server, name, url=None):
        self.server = server
        self.name = name
        self.engine_name = server.engine_name
        self.url = url or server.url(name)
        self._engines = []
        self._processes = []

    def __str__(self):
        """Lets a Database stand wherever a server's method takes a database's name."""
        return self.name

    def through(self, url):
        """The same database by another URL, such as a user's or PgBouncer's. `sql` stays the admin's."""
        other = Database(self.server, self.name, url)
        other._engines, other._processes = self._engines, self._processes
        return other

    def engine(self, **options):
        """A new AsyncEngine, which the fixture disposes of."""
        self._engines.append(create_async_engine(self.url, **options))
        return self._engines[-1]

    def quote(self, name):
        return make_url(self.url).get_dialect()().identifier_preparer.quote(name)

    def session(self):
        return self.server.session(self.name)

    def sql(self, statement, /, **params):
        """Runs and commits one statement with `:name` parameters. JSON columns come back as text."""
        with self.session() as session:
            return session.sql(statement, **params)

    @contextmanager
    def open_transaction(self, statement, /, **params):
        """Holds the statement's locks. It rolls back unless the yielded session is told to COMMIT."""
        with self.session() as session:
            session.sql("BEGIN")
            session.sql(statement, **params)
            yield session

    def run_script(self, sql):
        return self.server.run_script(sql, self.name)

    def cli(self, *args, env=None, input=None):
        return run(*self._command(args), env=env, input=input)

    def spawn(self, *args, env=None, **options):
        """Starts a command with its output piped as text. It is killed if it outlives the database."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            self._command(args), env=child_environment(env), encoding="utf-8", **(pipes | options)
        )
        self._processes.append(process)
        return process

    def _command(self, args):
        return [sys.executable, "-m", "a2a_db", "--database-url", self.url, *map(str, args)]

    async def dispose_engines(self):
        for engine in self._engines:
            await engine.dispose()

    def drop(self):
        for process in self._processes:
            with process:
                process.kill()
        self.server.drop_database(self.name)
