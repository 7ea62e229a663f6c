"""One server per engine for a whole test run, started on first use."""

import json
import os
from contextlib import ExitStack

from tests.support.servers import SERVERS
from tests.support.servers.base import NetworkServer

# A nested pytest run inherits this, and so uses the servers that its parent has started by then.
ADDRESSES = "A2A_DB_TEST_SERVERS"


class ServerPool(ExitStack):
    def __init__(self):
        super().__init__()
        self._addresses = json.loads(os.environ.get(ADDRESSES, "{}"))
        self._servers = {}

    def __getitem__(self, engine):
        if engine not in self._servers:
            self._servers[engine] = self._obtain(engine)
        return self._servers[engine]

    def _obtain(self, engine):
        if engine in self._addresses:
            return SERVERS[engine].borrow(self._addresses[engine])
        server = self.enter_context(SERVERS[engine]())
        if isinstance(server, NetworkServer):
            self._addresses[engine] = server.address
            os.environ[ADDRESSES] = json.dumps(self._addresses)
        return server
