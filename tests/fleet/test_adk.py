"""`install()` under Google ADK, which builds the SDK's stores itself. Its model is a stub."""

import os
import socket
import subprocess
import uuid
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support import sdk
from tests.support.commands import child_environment
from tests.support.waiting import wait_until

ADK = f"google-adk=={os.environ.get('A2A_DB_TEST_ADK', '2.17.1')}"
AGENTS = Path(__file__).parent / "adk"


class Server:
    def __init__(self, stack, command, database, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.http = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False))
        self.log = folder / f"{port}.log"
        # With a home of its own, ADK finds no consent to telemetry.
        environment = child_environment(
            {"DATABASE_URL": database.url, "HOME": str(folder), "OTEL_SDK_DISABLED": "true"}
        )
        output = stack.enter_context(self.log.open("w"))
        options = {"env": environment, "cwd": folder, "stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        self.process = stack.enter_context(subprocess.Popen([*command, "--port", str(port)], **options))
        stack.callback(self.process.kill)

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.http.base_url.port)) == 0

    def call(self, method, **params):
        wait_until(self.is_up, "ADK to listen", timeout=180)
        answer = self.http.post("/a2a/helper", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        assert "result" in answer.json(), answer.text
        return answer.json()["result"]

    def say(self, text):
        message = {"messageId": str(uuid.uuid4()), "role": "user", "parts": [{"kind": "text", "text": text}]}
        task = self.call("message/send", message=message)
        assert task["artifacts"][0]["parts"][0]["text"] == f"Heard {text}"
        return task


@pytest.fixture
def start(database, tmp_path):
    with ExitStack() as stack:
        yield lambda *command: Server(stack, command, database, tmp_path)


def uvicorn(python, app):
    return python, "-m", "uvicorn", "--factory", "--app-dir", AGENTS, f"apps:{app}"


@pytest.mark.engines("postgresql")
def test_adk_shares_its_tasks_with_0_3_and_follows_the_phase(database, start):
    old_python, new_python = sdk.sdk_python(sdk.OLD, extra=[ADK]), sdk.sdk_python(sdk.STOCK, ours=True, extra=[ADK])
    old = start(*uvicorn(old_python, "through_to_a2a"))
    new = [start(*uvicorn(new_python, app)) for app in ("installed_through_to_a2a", "through_task_store_uri")]
    before = old.say("old")
    database.cli().check()

    for server in new:
        assert server.call("tasks/get", id=before["id"]) == before
        task = server.say("new")
        assert old.call("tasks/get", id=task["id"])["artifacts"] == task["artifacts"]
        assert server.http.get("/a2a/helper/.well-known/agent.json").json()["name"] == "helper"

    old.process.kill()
    database.cli("contract", "--yes", "--quiet-period", "0").check()
    for server in new:
        server.say("newer")
        assert server.call("tasks/get", id=before["id"]) == before
    assert database.sql("SELECT protocol_version, count(*) FROM tasks GROUP BY 1") == [("1.0", 5)]


@pytest.mark.engines("sqlite")
def test_adks_own_command_runs_install(start):
    adk = sdk.sdk_python(sdk.STOCK, ours=True, extra=[ADK]).with_name("adk")
    server = start(adk, "api_server", "--a2a", "--no_use_local_storage", "--no-reload", AGENTS)
    assert server.say("hello")["status"]["timestamp"].endswith("+00:00")
    assert server.http.get("/a2a/helper/.well-known/agent.json").json()["name"] == "helper"
