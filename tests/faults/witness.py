"""What live requests noticed. Only those that met a fault of the server's may fail or wait."""

import math
import time
from contextlib import contextmanager

# A pool finds out that a connection was lost only when it next uses it.
REQUESTS_TO_RECOVER = 4


class Witness:
    def __init__(self, longest_wait):
        self._longest_wait = longest_wait
        self._spells = []
        self.checked = self.excused_requests = self.excused_failures = 0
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
        assert [request.error for request in checked if request.error] == []
        assert [request for request in checked if request.wait > self._longest_wait] == []
        self.checked += len(checked)
        self.excused_requests += len(excused)
        self.excused_failures += len(traffic.failures)
        self.worst_wait = max(self.worst_wait, *(request.wait for request in checked))
