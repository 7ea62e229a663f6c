"""`--agent`, against HTTP servers on loopback."""

import json
import socket
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from a2a_db import api
from a2a_db.checks import agents
from tests.journey.steps import check, contract, everything, expanded, findings, rollback

CARD = "/.well-known/agent-card.json"
OLD = {"name": "agent", "url": "http://agent.invalid", "protocolVersion": "0.3.0"}
NEW = OLD | {"supportedInterfaces": [{"url": "http://agent.invalid", "protocolVersion": "1.0"}]}


@pytest.fixture
def serve():
    """`serve(pages)` returns the port. Each page is JSON, by path."""

    def start(pages, address="127.0.0.1", port=0):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200 if self.path in pages else 404)
                self.end_headers()
                self.wfile.write(json.dumps(pages.get(self.path)).encode())

        server = stack.enter_context(HTTPServer((address, port), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return server.server_port

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize(
    ("pages", "path", "codes"),
    [
        ({CARD: NEW}, "", []),
        ({f"/shop{CARD}": NEW}, "/shop/", []),
        ({"/card.json": OLD}, "/card.json", ["agent-on-0.3"]),
        ({"/.well-known/agent.json": OLD}, "", ["agent-on-0.3"]),
        ({CARD: ["no card"]}, "", ["agent-silent"]),
        ({}, "", ["agent-silent"]),
    ],
)
async def test_what_each_answer_means(serve, pages, path, codes):
    found = await agents.ask([f"http://user:hunter2@127.0.0.1:{serve(pages)}{path}"])

    assert [finding.code for finding in found] == codes
    assert "hunter2" not in repr(found)


@pytest.mark.parametrize("listening", [True, False])
async def test_no_answer_is_a_blocker(monkeypatch, listening):
    monkeypatch.setattr(agents, "_TIMEOUT", 0.2)
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if listening:
            mute.listen()
        [finding] = await agents.ask([f"127.0.0.1:{mute.getsockname()[1]}"])
    assert finding.code == "agent-silent"


async def test_every_address_of_a_name_is_asked(serve, monkeypatch):
    port, resolve = serve({CARD: NEW}), socket.getaddrinfo
    serve({CARD: OLD}, "127.0.0.2", port)

    def two_addresses(host, *args, **options):
        return [entry for address in ("127.0.0.1", "127.0.0.2") for entry in resolve(address, *args, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", two_addresses)
    [finding] = await agents.ask([f"http://localhost:{port}"])

    assert finding.message == f"http://localhost:{port} at 127.0.0.2 serves a 0.3 agent card."


@pytest.mark.engines("sqlite")
async def test_an_old_card_stops_contract_but_not_rollback(database, target, old, serve):
    await expanded(database, old, 3)
    new, stale, silent = (
        api.GateOptions(0, [f"127.0.0.1:{serve(pages)}"], yes=True) for pages in ({CARD: NEW}, {CARD: OLD}, {})
    )
    before = everything(database)

    assert "agent-on-0.3" in findings(await check(target, "contract", stale))
    for command, gate in ((contract, stale), (contract, silent), (rollback, silent)):
        with pytest.raises(api.GateRefusedError, match="Nothing was changed"):
            await command(target, gate)
    assert everything(database) == before
    assert (await contract(target, new)).phase == "contracted"
    assert (await rollback(target, stale)).phase == "compat"
