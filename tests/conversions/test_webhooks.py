"""Each webhook gets the payloads of the version that registered it."""

import uuid
from contextlib import closing

import httpx
import pytest
from a2a.server.tasks import BasePushNotificationSender, InMemoryPushNotificationConfigStore
from a2a.types.a2a_pb2 import TaskPushNotificationConfig, TaskStatusUpdateEvent
from cryptography.fernet import Fernet

from a2a_db import api
from a2a_db import conversions as ours
from tests.conversions import agents
from tests.conversions.agents import ALICE, ANONYMOUS, NO_WAIT, caller, new_task
from tests.fleet.webhooks import Webhooks
from tests.support import samples

KEY = Fernet.generate_key()
NEW_ALICE = caller("alice", "1.0")
EVENT = TaskStatusUpdateEvent(task_id="task", context_id="context", status=new_task().status)


@pytest.fixture(scope="module")
def webhooks():
    with closing(Webhooks()) as receiver:
        yield receiver


@pytest.fixture
async def client():
    async with httpx.AsyncClient(trust_env=False) as client:
        yield client


async def register(configs, webhooks, context):
    token = uuid.uuid4().hex
    authentication = {"scheme": "Bearer", "credentials": "secret"}
    config = TaskPushNotificationConfig(id=token, url=webhooks.url, token=token, authentication=authentication)
    await configs.set_info("task", config, context)
    return token


def heard(webhooks, token):
    """The version of each payload since the last look."""
    return ["0.3" if body.get("kind") == "task" else "1.0" for body in webhooks.received.pop(token, [])]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("make", [agents.with_functions, agents.rolling, agents.traced], ids=lambda make: make.__name__)
async def test_the_version_survives_contract_and_rollback(expanded, old, stock, webhooks, client, make):
    target, options = api.Target(expanded.url), api.BatchOptions(workers=1, encryption_keys=[KEY])
    old_store, on_old = old.store(expanded.url, encryption_key=KEY), uuid.uuid4().hex
    await make(expanded.engine()).tasks.save(new_task(), ALICE)
    old_store.set_config("task", samples.push_config(id=on_old, url=webhooks.url, token=on_old))
    expected = {on_old: ["0.3"]}

    async def register_both_and_send(make):
        agent = make(expanded.engine(), KEY)
        for version, context in (("0.3", ALICE), ("1.0", NEW_ALICE)):
            expected[await register(agent.configs, webhooks, context)] = [version]
        await ours.RollingPushNotificationSender(client, agent.configs, agent.tasks).send_notification("task", EVENT)
        assert {token: heard(webhooks, token) for token in expected} == expected

    await register_both_and_send(make)
    await api.contract(target, options, NO_WAIT)
    await register_both_and_send(agents.with_readers if make is agents.with_functions else make)
    assert expanded.sql("SELECT DISTINCT protocol_version FROM push_notification_configs") == [("1.0",)]
    plain = stock.store(expanded.url, user="alice", encryption_key=KEY)
    assert {config["token"] for config in plain.get_configs("task")} == set(expected)
    await api.rollback(target, options, NO_WAIT)
    await register_both_and_send(make)
    assert {config["token"] for config in old_store.get_configs("task")} == set(expected)


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("way", ["installed", "in memory"])
async def test_the_body_and_headers_are_those_of_the_old_sdk(expanded, old, webhooks, client, way):
    store = old.store(expanded.url)
    store.save(samples.task(id="task", metadata={"order": 1234567890123456789, "price": 2.0, "none": None}))
    agent = agents.installed(expanded.engine())
    if way == "in memory":
        configs = InMemoryPushNotificationConfigStore()
        sender = ours.RollingPushNotificationSender(client, configs, agent.tasks)
    else:
        configs = agent.configs
        # Only SDK 1.0.0 uses the context.
        sender = BasePushNotificationSender(client, configs, ANONYMOUS)
    old_token, new_token = [await register(configs, webhooks, context) for context in (ANONYMOUS, caller("", "1.0"))]
    await sender.send_notification("task", EVENT)

    [body] = webhooks.received[old_token]
    assert old.validate_task(body) == store.get("task")
    assert [str(body["metadata"][key]) for key in ("order", "price", "none")] == ["1234567890123456789", "2.0", "None"]
    assert "authorization" not in webhooks.headers[old_token]
    assert list(webhooks.received[new_token][0]) == ["statusUpdate"]


if agents.SDK >= (1, 4, 1):
    from a2a.plugins import PushPlugin, SequentialPluginManager

    class Censor(PushPlugin):
        def __init__(self):
            self.results = []

        async def before_push_send(self, request):
            request.headers["X-Signed"] = "yes"
            del request.event.history[:]

        async def on_push_sent(self, result):
            self.results.append(result.status_code)

    @pytest.mark.engines("sqlite")
    async def test_the_sdks_validator_and_plugins_apply(expanded, webhooks, client):
        agent, censor, verdicts = agents.rolling(expanded.engine()), Censor(), [False, True]

        async def validator(url):
            return verdicts.pop(0)

        await agent.tasks.save(new_task(), ALICE)
        token = await register(agent.configs, webhooks, ALICE)
        sender = ours.RollingPushNotificationSender(
            client, agent.configs, agent.tasks, push_url_validator=validator, plugins=SequentialPluginManager(censor)
        )
        for _ in range(2):
            await sender.send_notification("task", EVENT)
        [body] = webhooks.received[token]
        assert (body["kind"], "history" in body, censor.results) == ("task", False, [204])
        assert "x-signed" in webhooks.headers[token]
