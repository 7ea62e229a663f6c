"""`--agent`, against real agents of both releases on loopback."""

import asyncio
import socket
import sys

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import JSONResponse, RedirectResponse
from starlette.routing import Mount, Route

from a2a_db import api
from a2a_db.checks import agents
from a2a_db.checks.agents import connection
from tests.journey.steps import check, contract, everything, expanded, findings, rollback
from tests.support.agents import CARD_PATHS, new_agent
from tests.support.commands import run
from tests.support.servers.tls import write_certificates


async def codes(url, **access):
    return [finding.code for finding in await agents.ask([url], api.AgentAccess(**access))]


def login(app):
    async def guarded(scope, receive, send):
        known = (b"authorization", b"Bearer hunter2") in scope["headers"]
        await (app if known else JSONResponse({}, 401))(scope, receive, send)

    return guarded


@pytest.mark.parametrize(
    ("settings", "path", "access"),
    [
        ({}, "", {}),
        ({"versions": ["1.0", "0.3"], "compat": False}, "/", {}),
        ({"transports": ["HTTP+JSON"]}, "", {}),
        ({"transports": ["HTTP+JSON"], "path": "/api/", "compat": False}, "", {}),
        ({"path": "/a2a/rpc"}, "", {}),
        ({"path": "/a2a/rpc"}, "/a2a/rpc", {}),
        ({"path": "/a2a/rpc"}, CARD_PATHS[0], {}),
        ({"card_paths": CARD_PATHS[1:]}, "", {}),
        ({"card_paths": ["/meta/card.json"]}, "/meta/card.json", {}),
        ({"card_paths": ["/meta/card"]}, "/meta/card", {}),
        ({"card_paths": ["/meta/card"], "path": "/rpc"}, "", {"card_path": "meta/card"}),
        ({"card_paths": [], "path": "/rpc"}, "/rpc", {}),
    ],
)
async def test_an_instance_on_1x_passes_wherever_its_card_and_endpoint_are(serve, settings, path, access):
    assert await codes(await serve(new_agent(**settings)) + path, **access) == []


@pytest.mark.parametrize("path", ["", "/rest", "/grpc", "/disguised", CARD_PATHS[1]])
async def test_an_instance_on_03_is_found_whatever_its_card_says(old_agents, path):
    assert await codes(old_agents + path) == ["agent-on-0.3"]


async def test_an_agent_under_a_base_is_not_taken_for_the_one_at_the_root(serve):
    stub = Route("/", lambda request: JSONResponse({"error": {"code": -32601}}), methods=["POST"])
    address = await serve(Starlette(routes=[Mount("/shop", new_agent()), stub]))
    assert await codes(f"{address}/shop") == []


async def test_a_card_that_03_clients_cannot_read_is_a_warning(serve):
    [finding] = await agents.ask([await serve(new_agent(versions=["1.0"]))], api.AgentAccess())
    assert (finding.level, finding.code) == ("warning", "card-unreadable")


async def test_an_agent_that_cannot_be_asked_is_named_and_stops_nothing(serve):
    [finding] = await agents.ask([await serve(new_agent(transports=["GRPC"]))], api.AgentAccess())
    assert (finding.level, finding.code) == ("warning", "agent-untested")


@pytest.mark.parametrize(
    "answer", [JSONResponse(["no card"]), JSONResponse({"name": "x"}, 503), RedirectResponse("/elsewhere")]
)
async def test_any_other_answer_is_a_blocker(serve, answer):
    [finding] = await agents.ask([f"http://user:hunter2@{await serve(answer)}/?key=hunter2"], api.AgentAccess())
    assert (finding.level, finding.code) == ("blocker", "agent-silent")
    assert "hunter2" not in repr(finding)


@pytest.mark.parametrize("listening", [True, False])
async def test_no_answer_is_a_blocker(monkeypatch, listening):
    monkeypatch.setattr(connection, "_TIMEOUT", 0.2)
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if listening:
            mute.listen()
        assert await codes(f"127.0.0.1:{mute.getsockname()[1]}") == ["agent-silent"]


async def test_every_address_of_a_name_is_asked(serve, old_agents, monkeypatch):
    port, resolve = int(old_agents.rpartition(":")[2]), socket.getaddrinfo
    await serve(new_agent(), "127.0.0.2", port)

    def two_addresses(host, *args, **options):
        return [entry for address in ("127.0.0.1", "127.0.0.2") for entry in resolve(address, *args, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", two_addresses)
    [finding] = await agents.ask([f"http://localhost:{port}"], api.AgentAccess())

    assert finding.message.startswith(f"http://localhost:{port} at 127.0.0.1 does not understand a 1.0 request")


async def test_a_private_authority(serve, tmp_path):
    write_certificates(tmp_path)
    address = await serve(new_agent(), ssl_certfile=tmp_path / "server.pem", ssl_keyfile=tmp_path / "server.key")

    [finding] = await agents.ask([f"https://{address}"], api.AgentAccess())
    assert finding.code == "agent-refused"
    assert "--ca-file" in finding.remedy
    assert await codes(f"https://{address}", ca_file=str(tmp_path / "ca.pem")) == []
    with pytest.raises(api.UsageError, match="PEM"):
        await codes(f"https://{address}", ca_file=str(tmp_path / "server.key"))


@pytest.mark.engines("sqlite")
async def test_a_login_comes_from_an_option_or_the_environment_and_is_never_printed(serve, database, old):
    await expanded(database, old, 1)
    address = await serve(new_agent(middleware=[Middleware(login)]))

    async def checked(*options, **environment):
        command = ("check", "contract", "--quiet-period", "0", "--agent", address, "-v", *options)
        environment["DATABASE_URL"] = database.url
        result = await asyncio.to_thread(run, sys.executable, "-m", "a2a_db", *command, env=environment)
        assert "hunter" not in result.output
        return result

    assert "--header" in (await checked("--header", "Authorization: Bearer hunter3")).stdout
    assert (await checked("--header", "Authorization: Bearer hunter2")).code == 0
    assert (await checked(A2A_DB_AGENT_HEADERS="X-Other: 1\nAuthorization: Bearer hunter2\n")).code == 0
    assert (await checked("--header", "Bearer hunter2")).code == 2
    assert (await checked("--header", "Authorization: Bearer\rhunter2")).code == 2


@pytest.mark.engines("sqlite")
async def test_an_old_agent_stops_contract_but_not_rollback(database, target, old, serve, old_agents):
    await expanded(database, old, 3)
    addresses = (await serve(new_agent()), old_agents, await serve(login(new_agent())))
    new, stale, locked = (api.GateOptions(0, [address], yes=True) for address in addresses)
    before = everything(database)

    assert "agent-on-0.3" in findings(await check(target, "contract", stale))
    for command, gate in ((contract, stale), (contract, locked), (rollback, locked)):
        with pytest.raises(api.GateRefusedError, match="Nothing was changed"):
            await command(api.Target(database.url, deadline=0.1), gate)
    assert everything(database) == before
    assert (await contract(target, new)).phase == "contracted"
    assert (await rollback(target, stale)).phase == "compat"
