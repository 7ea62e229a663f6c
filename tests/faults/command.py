"""One run of `a2a-db` in a process of its own, which goes only as far as it is let."""

import math
import multiprocessing
import os
import tempfile

from tests.faults import child

# Forking from a process that has done the imports makes a run cheap, and leaves no start-up for a fault to hit.
PROCESSES = multiprocessing.get_context("forkserver")
DRIVERS = ["aiomysql", "aiosqlite", "asyncpg", *(f"sqlalchemy.dialects.{d}" for d in ("mysql", "postgresql", "sqlite"))]
PROCESSES.set_forkserver_preload([child.__name__, "a2a_db.api", *DRIVERS])
PATIENCE = 120


class Command:
    """A context manager. It starts out stopped before its first statement."""

    def __init__(self, arguments):
        self._output = tempfile.NamedTemporaryFile("r", encoding="utf-8")  # noqa: SIM115
        self._pipe, theirs = PROCESSES.Pipe()
        self._ticks = PROCESSES.RawValue("q")
        self._process = PROCESSES.Process(target=child.main, args=(arguments, self._output.name, theirs, self._ticks))
        self._process.start()
        theirs.close()
        # What it is about to send, or None while it is under way and after its end.
        self.statement = None
        self.ended = False
        self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.join()
        self._pipe.close()
        self._output.close()

    def release(self, ticks=0):
        """Lets the statement go, and then that many ticks more."""
        if self.statement:
            self.statement = None
            self._pipe.send(ticks)

    def wait(self):
        """True when it has stopped before a statement, and False when it has ended."""
        if not (self.statement or self.ended):
            if not self._pipe.poll(PATIENCE):
                raise TimeoutError(f"the command hangs:\n{self.output}")
            try:
                self.statement = self._pipe.recv()
            except (EOFError, ConnectionResetError):
                self.ended = True
        return not self.ended

    def advance(self, ticks=0):
        self.release(ticks)
        return self.wait()

    def signal(self, number):
        if self._process.is_alive():
            os.kill(self._process.pid, number)

    def finish(self):
        """Lets it run to its end, and returns its exit code."""
        while self.advance(math.inf):
            pass
        return self.join()

    def join(self):
        self._process.join(PATIENCE)
        return self._process.exitcode

    @property
    def ticks(self):
        return self._ticks.value

    @property
    def output(self):
        self._output.seek(0)
        return self._output.read()
