"""One step of the journey, and the faults that can strike it. Each fault returns whether it landed."""

import math
import signal
import time
from contextlib import ExitStack

from tests.faults.command import Command
from tests.faults.locks import Lock, row_lock, table_lock
from tests.support.servers.base import NetworkServer

LOCAL_KINDS = ("kill", "terminate", "row_lock", "table_lock", "duplicate")
NETWORK_KINDS = ("cut", "restart", "crash")


def kinds(server):
    return LOCAL_KINDS + NETWORK_KINDS * isinstance(server, NetworkServer)


class Stage(ExitStack):
    def __init__(self, database, arguments, chance):
        super().__init__()
        self._database, self._arguments, self._chance = database, arguments, chance
        self._duplicates = []
        self.command = self._start()

    def finish(self):
        """Every run that was not killed, at its end."""
        runs = [self.command, *self._duplicates]
        return [(run.finish(), run.output) for run in runs]

    def kill(self):
        self._maybe_in_flight()
        self.command.signal(signal.SIGKILL)
        return self._run_again_if(self.command.join() == -signal.SIGKILL)

    def terminate(self):
        self.command.signal(signal.SIGTERM)
        code = self.command.finish()
        return self._run_again_if(code == 1 and "Stopped." in self.command.output)

    def cut(self):
        self._maybe_in_flight()
        self._database.server.cut_connections(self._database)
        return self.command.wait()

    def restart(self, crash=False):
        self._maybe_in_flight()
        self._database.server.restart(crash)
        return self.command.wait()

    def crash(self):
        return self.restart(crash=True)

    def row_lock(self):
        return self._hold(row_lock(self._database, self._chance))

    def table_lock(self):
        return self._hold(table_lock(self._database, self._chance))

    def duplicate(self):
        self._duplicates.append(self._start())
        self._duplicates[-1].release(math.inf)
        return True

    def _start(self):
        return self.enter_context(Command(self._arguments))

    def _run_again_if(self, stopped):
        if stopped:
            self.command = self._start()
        return stopped

    def _maybe_in_flight(self):
        """Half of the faults race the statement, and the others come just before it."""
        if self._chance.random() < 0.5:
            self.command.release()
            time.sleep(self._chance.uniform(0, 0.003))

    def _hold(self, statements):
        lock = Lock(self._database, statements, seconds=self._chance.uniform(0.2, 1.3))
        lock.start()
        self.callback(lock.join)
        # The command may itself hold what the lock needs.
        while not lock.settled.wait(0.1) and self.command.advance():
            pass
        return lock.taken and not self.command.ended
