"""What live requests noticed. Only those that met a fault of the server's may fail or wait."""

import math
import re
import time
from contextlib import contextmanager

# A pool finds out that a connection was lost only when it next uses it.
REQUESTS_TO_RECOVER = 4


def is_conflict(error):
    """The driver and the rolling stores each give MySQL's number for a deadlock in their own way."""
    return bool(re.search(r"\(1213,|\(error 1213\)", error))


class Witness:
    def __init__(self, longest_wait, allow_conflicts):
        """Galera fails a transaction that conflicts with another node's. `allow_conflicts` only counts those."""
        self._longest_wait, self._allow_conflicts = longest_wait, allow_conflicts
        self._spells = []
        self.checked = self.excused_requests = self.excused_failures = self.conflicts = 0
        self.worst_wait = 0.0
        # Seconds from the start of a second run to its end.
        self.takeovers = []

    @contextmanager
    def excused(self):
        self._spells.append(spell := [time.monotonic(), math.inf])
        try:
            yield
        finally:
            spell[1] = time.monotonic()

    def judge(self, traffic):
        excused = set()
        for start, end in self._spells:
            later = [request for request in traffic.log if request.started > end][:REQUESTS_TO_RECOVER]
            excused.update(map(id, (*traffic.during(start, end), *later)))
        checked = [request for request in traffic.log if id(request) not in excused]
        failures = [request.error for request in checked if request.error]
        unexpected = [error for error in failures if not (self._allow_conflicts and is_conflict(error))]
        assert not unexpected, unexpected
        self.conflicts += len(failures)
        slow = [request for request in checked if request.wait > self._longest_wait]
        assert not slow, slow
        self.checked += len(checked)
        self.excused_requests += len(excused)
        self.excused_failures += len(traffic.failures) - len(failures)
        self.worst_wait = max(self.worst_wait, *(request.wait for request in checked))
