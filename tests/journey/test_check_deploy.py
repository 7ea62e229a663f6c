"""`check deploy`, against real agents on a database that 0.3 filled."""

import asyncio
import sys

import pytest
from a2a.server.context import ServerCallContext
from a2a.server.tasks import DatabaseTaskStore, InMemoryPushNotificationConfigStore
from a2a.types import Task, TaskState, TaskStatus
from starlette.middleware import Middleware

from a2a_db import api
from a2a_db.conversions import RollingPushNotificationSender, RollingTaskStore, task_model_to_core
from tests.journey.steps import contract, everything, expanded, findings, migrate
from tests.support import samples
from tests.support.agents import CARD_PATHS, new_agent
from tests.support.commands import run

BOTH = ["JSONRPC", "HTTP+JSON"]
on_sqlite = pytest.mark.engines("sqlite")


@pytest.fixture
async def store(database, old, target):
    await expanded(database, old, 8)
    await migrate(target)
    return RollingTaskStore(database.engine())


@pytest.fixture
def checked(target, serve):
    async def check(app, *old_agents):
        return await api.check_deploy(target, api.GateOptions(agents=[await serve(app)]), old_agents)

    return check


def blocking(result):
    codes = [finding.code for finding in result.findings if finding.level == "blocker"]
    assert result.exit_code == (3 if codes else 0)
    return sorted(set(codes))


def untested(result):
    return " ".join(finding.message for finding in result.findings if finding.code == "untested")


async def test_a_sound_instance_passes_and_is_sent_only_reads(database, store, checked):
    before, requests = everything(database), []

    def recording(app):
        async def record(scope, receive, send):
            async def listen():
                message = await receive()
                requests.append(message.get("body", b""))
                return message

            assert scope["method"] == "GET" or scope["path"] == "/"
            await app(scope, listen, send)

        return record

    result = await checked(new_agent(store, transports=BOTH, middleware=[Middleware(recording)]))

    assert blocking(result) == []
    assert "old task" not in untested(result)
    assert "--old-agent" in repr(result.findings)
    assert len([body for body in requests if b'"tasks/get"' in body]) == 6
    assert all(b'"tasks/get"' in body or b'"GetTask"' in body for body in requests if body)
    assert everything(database)["tasks"] == before["tasks"]


@on_sqlite
@pytest.mark.parametrize(
    ("settings", "codes"),
    [
        ({}, []),
        ({"versions": ["1.0"]}, ["card-offers-1.0", "card-unreadable"]),
        ({"versions": ["0.3", "1.0"]}, ["card-offers-1.0"]),
        ({"versions": [""]}, ["card-offers-1.0"]),
        ({"card_paths": []}, ["card-unreadable"]),
        ({"card_paths": CARD_PATHS[1:]}, ["card-path"]),
        ({"compat": False}, ["no-0.3-answer"]),
        ({"capabilities": {"push_notifications": True, "streaming": True}}, ["card-offers-more"]),
        ({"capabilities": {}}, ["card-offers-less"]),
        ({"transports": BOTH}, ["card-offers-more"]),
        ({"transports": BOTH, "compat": False}, ["card-offers-more", "no-0.3-answer"]),
    ],
)
async def test_each_fault_of_the_card_or_the_routes(store, checked, old_agents, settings, codes):
    assert blocking(await checked(new_agent(store, **settings), old_agents)) == codes


@on_sqlite
async def test_what_only_warns_or_cannot_be_tested(store, checked):
    result = await checked(new_agent(store, card_paths=CARD_PATHS[:1], transports=["JSONRPC", "GRPC"]))

    assert blocking(result) == []
    assert findings(result)["card-path"].level == "warning"
    assert "GRPC" in untested(result)


@on_sqlite
async def test_open_03_webhooks_need_our_sender(store, database, old, checked):
    before = old.store(database.url)
    before.save(samples.task(0, id="open") | {"status": {"state": "working"}})
    before.set_config("open", samples.push_config(0))
    assert findings(await checked(new_agent(store)))["no-sender"].level == "warning"

    with_sender = RollingTaskStore(database.engine())
    RollingPushNotificationSender(None, InMemoryPushNotificationConfigStore(), with_sender)
    assert "no-sender" not in findings(await checked(new_agent(with_sender)))


@on_sqlite
async def test_the_wrong_instance(store, target, checked, old_agents):
    assert blocking(await api.check_deploy(target, api.GateOptions(agents=[old_agents]))) == ["agent-on-0.3"]
    assert blocking(await checked(new_agent(store), f"{old_agents}/nowhere/card.json")) == ["agent-silent"]


@on_sqlite
@pytest.mark.parametrize("transport", BOTH)
async def test_an_old_task_that_is_not_found_or_comes_back_different(store, database, checked, transport):
    def forgetful(row):
        task = task_model_to_core(row)
        del task.history[-1]
        return task

    assert blocking(await checked(new_agent(transports=[transport]))) == ["old-task-missing"]
    lossy = RollingTaskStore(database.engine(), model_to_core_conversion=forgetful)
    result = await checked(new_agent(lossy, transports=[transport]))
    assert blocking(result) == ["old-task-differs"]
    assert "another history" in findings(result)["old-task-differs"].message


@on_sqlite
async def test_tasks_of_other_owners_are_not_taken_for_lost(store, database, checked):
    database.sql("UPDATE tasks SET owner = 'alice'")
    result = await checked(new_agent(store))

    assert blocking(result) == []
    assert "as they have owners" in untested(result)


@on_sqlite
async def test_10_is_refused_until_contract(store, database, target, checked):
    task = Task(id="new", context_id="c", status=TaskStatus(state=TaskState.TASK_STATE_WORKING))
    await DatabaseTaskStore(database.engine()).save(task, ServerCallContext())
    assert blocking(await checked(new_agent(store))) == ["1.0-too-early"]

    await contract(target)
    assert blocking(await checked(new_agent(store, versions=["1.0", "0.3"]))) == []


@on_sqlite
async def test_no_agent_is_asked_before_expand(database, old, checked):
    samples.fill(database, 1, old=old)
    before = everything(database)

    assert blocking(await checked(new_agent(DatabaseTaskStore(database.engine())))) == ["not-expanded"]
    assert everything(database) == before


@on_sqlite
async def test_the_command(store, database, serve, old_agents):
    async def check(*options):
        command = (sys.executable, "-m", "a2a_db", "check", *options)
        return await asyncio.to_thread(run, *command, env={"DATABASE_URL": database.url})

    agent = await serve(new_agent(store, versions=["0.3", "1.0"]))
    result = await check("deploy", "--agent", agent, "--old-agent", old_agents)

    assert result.code == 3
    assert "deploy is not safe yet." in result.stdout
    assert 'protocol_version="0.3.0"' in result.stdout
    assert (await check("deploy")).code == 2
