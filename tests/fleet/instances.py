"""One example agent, served by uvicorn on loopback."""

import json
import shutil
import socket
import subprocess

from a2a_db.codemod.project import codemod
from tests.fleet.clients import BEARERS
from tests.support.commands import CHECKOUT, child_environment
from tests.support.waiting import wait_until

EXAMPLES = CHECKOUT / "docs" / "examples"
OLD = "0.3"
# The 0.3 agent as the codemod leaves it.
CONVERTED = "converted"


def _converted(folder):
    folder.mkdir()
    for name in ("agent_v03.py", "login.py"):
        shutil.copy(EXAMPLES / name, folder)
    result = codemod([folder], write=True)
    assert (len(result.changes), result.places) == (1, [])
    return folder


class Instance:
    """`kind` is OLD, CONVERTED, or one of the 1.x agent's STORES."""

    def __init__(self, kind, python, folder, settings):
        with socket.create_server(("127.0.0.1", 0)) as http, socket.create_server(("127.0.0.1", 0)) as grpc:
            self.port, self.grpc_address = http.getsockname()[1], f"127.0.0.1:{grpc.getsockname()[1]}"
        self.is_old = kind == OLD
        self.name = f"{kind}-{self.port}"
        self.url = f"http://127.0.0.1:{self.port}/"
        self._log = folder / f"{self.name}.log"
        environment = {
            **child_environment(),
            "no_proxy": "127.0.0.1",
            "AGENT_URL": self.url,
            "GRPC_ADDRESS": self.grpc_address,
            "API_TOKENS": json.dumps({bearer: user for user, bearer in BEARERS.items()}),
            "STORES": kind,
            # Each instance has its own URL here, so 1.0 can be offered, and exercised, beside 0.3 instances.
            "PROTOCOLS": "1.0,0.3.0",
            **settings,
        }
        app = "agent_v03:app" if kind in (OLD, CONVERTED) else "agent_v1:app"
        source = _converted(folder / self.name) if kind == CONVERTED else EXAMPLES
        options = ["--app-dir", source, "--port", str(self.port), "--log-level", "warning"]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [python, "-m", "uvicorn", app, *options], env=environment, cwd=folder, stdout=log, stderr=log
            )

    def wait_until_ready(self):
        wait_until(self._listens, f"{self.name} to listen")

    def _listens(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"{self.name} did not start:\n{self.log()}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def log(self):
        return self._log.read_text()

    def stop(self):
        self._process.terminate()
        try:
            self._process.wait(timeout=20)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
