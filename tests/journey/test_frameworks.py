"""What docs/agent-changes.md says of Google ADK, on a real release and through the gates."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from a2a_db import api
from tests.journey.steps import expanded, migrate
from tests.support import sdk
from tests.support.commands import child_environment

pytestmark = pytest.mark.engines("sqlite")


@pytest.fixture
async def adk(database, old, target, old_agents, tmp_path):
    """`adk(*ways)` starts them in one process, and returns their addresses."""
    await expanded(database, old, 3)
    await migrate(target)
    card = httpx.get(f"http://{old_agents}/.well-known/agent-card.json", trust_env=False).text
    (tmp_path / "agents" / "shop").mkdir(parents=True)
    (tmp_path / "agents" / "shop" / "agent.json").write_text(card)
    (tmp_path / "card.json").write_text(card)
    python = sdk.sdk_python(sdk.STOCK, ours=True, extra=["google-adk==2.17.1"])
    environment = child_environment({"DATABASE_URL": database.url, "OTEL_SDK_DISABLED": "true"})

    def start(*ways):
        command = [python, Path(__file__).with_name("adk_agents.py"), *ways]
        process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE))
        stack.callback(process.kill)
        return [f"127.0.0.1:{port}" for port in json.loads(process.stdout.readline())]

    with ExitStack() as stack:
        yield start


async def objections(target, agent, old_agent):
    result = await api.check_deploy(target, api.GateOptions(agents=[agent]), [old_agent])
    return {finding.code: finding.message for finding in result.findings if finding.level == "blocker"}


async def test_adks_own_card_is_refused_and_the_saved_one_passes(adk, target, old_agents):
    own, saved = adk("own card", "saved card")
    found = await objections(target, own, old_agents)

    assert {"card-unreadable", "card-offers-1.0"} <= set(found)
    assert "streaming" in found["card-offers-more"]
    assert await objections(target, saved, old_agents) == {}


async def test_a_store_from_a_uri_needs_install(adk, target, old_agents, tmp_path):
    [stock] = adk("uri")
    assert list(await objections(target, f"{stock}/a2a/shop", old_agents)) == ["old-task-missing"]

    (tmp_path / "agents" / "services.py").write_text("from a2a_db.conversions import install\n\ninstall()\n")
    [installed] = adk("uri")
    assert await objections(target, f"{installed}/a2a/shop", old_agents) == {}
