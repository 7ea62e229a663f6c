"""One step of the journey, and the faults that can strike it. Each fault returns whether it landed."""

import math
import signal
import time
from contextlib import ExitStack

from tests.faults.command import Command
from tests.faults.locks import Lock, row_lock, table_lock
from tests.support.servers.base import NetworkServer
from tests.support.servers.galera import Node

LOCAL_KINDS = ("kill", "terminate", "freeze", "row_lock", "table_lock", "duplicate")
NETWORK_KINDS = ("cut", "silence", "restart", "crash", "failover", "read_only")
# Seconds that a second run may take, beside a first one that is frozen or cut off.
TAKEOVER = 30


def kinds(server):
    if isinstance(server, Node):
        # Two nodes have no majority without each other, and LOCK TABLES would itself hang the cluster.
        return (*(kind for kind in LOCAL_KINDS if kind != "table_lock"), "cut", "silence", "read_only")
    return LOCAL_KINDS + NETWORK_KINDS * isinstance(server, NetworkServer)


class Stage(ExitStack):
    """`arguments` are for the command, which connects through `proxy`. `direct` are for a run that does not."""

    def __init__(self, database, proxy, arguments, direct, witness, chance):
        super().__init__()
        self._database, self._server, self._proxy = database, database.server, proxy
        self._arguments, self._direct = arguments, direct
        self._witness, self._chance = witness, chance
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

    def freeze(self):
        self._maybe_in_flight()
        self.command.signal(signal.SIGSTOP)
        if self._proxy:
            self._take_over()
        else:
            # SQLite has no server that could free what a frozen process holds.
            time.sleep(1)
        self.command.signal(signal.SIGCONT)
        return self.command.wait()

    def silence(self):
        self._maybe_in_flight()
        self._proxy.silence()
        self.command.release()
        self._take_over()
        self._proxy.restore()
        return self.command.wait()

    def cut(self):
        return self._disturb(lambda: self._server.cut_connections(self._database))

    def restart(self, crash=False):
        return self._disturb(lambda: self._server.restart(crash))

    def failover(self):
        return self._disturb(self._server.fail_over)

    def read_only(self):
        with self._witness.excused(), self._server.read_only():
            ends = time.monotonic() + self._chance.uniform(1, 2)
            while time.monotonic() < ends and self.command.advance(5):
                pass
        return not self.command.ended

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

    def _take_over(self):
        started = time.monotonic()
        self._duplicates.append(self.enter_context(Command(self._direct)))
        self._duplicates[-1].finish()
        self._witness.takeovers.append(seconds := time.monotonic() - started)
        assert seconds < TAKEOVER, self._duplicates[-1].output

    def _disturb(self, fault):
        """A fault of the server's, which live requests cannot help meeting."""
        with self._witness.excused():
            self._maybe_in_flight()
            fault()
        return self.command.wait()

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
        lock = Lock(self._database, statements, self._chance.uniform(0.2, 1.3), self._witness)
        lock.start()
        self.callback(lock.join)
        # The command may itself hold what the lock needs.
        while not lock.settled.wait(0.1) and self.command.advance():
            pass
        return lock.taken and not self.command.ended
