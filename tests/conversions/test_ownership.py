"""Who may see a row: one suite for every way in."""

import base64
import json

import pytest
from a2a.types.a2a_pb2 import ListTasksRequest, TaskState
from a2a.utils.errors import InvalidParamsError, TaskNotFoundError

from a2a_db import api
from a2a_db import conversions as ours
from a2a_db.names import PLACEHOLDER_OWNER
from tests.conversions import agents
from tests.conversions.agents import ALICE, ANONYMOUS, BOB, caller, new_config, new_task, snapshot
from tests.support import samples

UNOWNED = {"placeholder": PLACEHOLDER_OWNER, "null": None}
IMPOSTOR = caller(PLACEHOLDER_OWNER)


@pytest.fixture(
    params=[agents.with_functions, agents.with_readers, agents.installed, agents.traced], ids=lambda make: make.__name__
)
def make_agent(request):
    return request.param


def owners(database, task_id):
    tasks = database.sql("SELECT owner FROM tasks WHERE id = :id", id=task_id)
    configs = database.sql(
        "SELECT owner FROM push_notification_configs WHERE task_id = :id AND config_id = 'config'", id=task_id
    )
    return [owner for (owner,) in tasks + configs]


def token(text):
    return base64.b64encode(text.encode()).decode()


async def assert_private(agent, database, task_id, strangers):
    before = snapshot(database)
    for stranger in strangers:
        assert await agent.tasks.get(task_id, stranger) is None
        assert await agent.configs.get_info(task_id, stranger) == []
        page = await agent.tasks.list(ListTasksRequest(), stranger)
        assert (list(page.tasks), page.total_size) == ([], 0)
        with pytest.raises(InvalidParamsError):
            await agent.listed(stranger, page_token=token(task_id))
        for text in ("hello", "changed"):
            with pytest.raises(TaskNotFoundError):
                await agent.tasks.save(new_task(task_id, text), stranger)
        with pytest.raises(TaskNotFoundError):
            await agent.configs.set_info(task_id, new_config(task_id, url="https://hooks.invalid/other"), stranger)
        await agent.tasks.delete(task_id, stranger)
        await agent.configs.delete_info(task_id, stranger)
        await agent.configs.delete_info(task_id, stranger, "config")
    assert snapshot(database) == before


async def test_an_unowned_task_is_reachable_by_id_and_listed_to_nobody(expanded, old, make_agent):
    store, agent = old.store(expanded.url), make_agent(expanded.engine())
    for task_id in UNOWNED:
        store.save(samples.task(id=task_id, context_id="context"))
        for config_id in ("config", "second", "third"):
            store.set_config(task_id, samples.push_config(id=config_id))
    expanded.sql("UPDATE tasks SET owner = NULL WHERE id = 'null'")
    expanded.sql("UPDATE push_notification_configs SET owner = NULL WHERE task_id = 'null'")

    for task_id, owner in UNOWNED.items():
        for context, state in ((ALICE, "WORKING"), (IMPOSTOR, "INPUT_REQUIRED"), (ANONYMOUS, "CANCELED")):
            task = await agent.tasks.get(task_id, context)
            task.status.state = TaskState.Value(f"TASK_STATE_{state}")
            task.history.add(message_id=state, role="ROLE_USER")
            await agent.tasks.save(task, context)
            assert await agent.tasks.get(task_id, BOB) == task
            assert len(await agent.configs.get_info(task_id, context)) == 3

            for params in ({}, {"context_id": "context"}, {"status": task.status.state}):
                page = await agent.tasks.list(ListTasksRequest(**params), context)
                assert (list(page.tasks), page.total_size) == ([], 0)
            with pytest.raises(InvalidParamsError):
                await agent.listed(context, page_token=token(task_id))
            if agents.SDK >= (1, 4, 1):
                cursor = json.dumps({"ts": 4 * 10**18, "id": task_id})
                assert await agent.listed(context, page_token=token(cursor)) == []
        assert owners(expanded, task_id) == [owner, owner]

        await agent.configs.delete_info(task_id, BOB, "second")
        assert {config.id for config in await agent.configs.get_info(task_id, ALICE)} == {"config", "third"}
        await agent.configs.delete_info(task_id, BOB)
        await agent.tasks.delete(task_id, BOB)
    assert snapshot(expanded) == [[], []]


async def test_an_owned_task_is_private_on_tables_that_the_sdk_created(database, make_agent):
    """On MySQL and MariaDB, their `owner` ignores case, accents and trailing spaces."""
    agent = make_agent(database.engine())
    lookalikes = [caller(name) for name in ("Alice", "alice ", "álice")]
    for owner, strangers in (
        ("alice", [BOB, ANONYMOUS, IMPOSTOR, *lookalikes]),
        ("", [ALICE, caller(" ")]),
        (PLACEHOLDER_OWNER, [ALICE, caller(PLACEHOLDER_OWNER + "+")]),
        (PLACEHOLDER_OWNER.upper(), [ALICE, IMPOSTOR]),
    ):
        context = caller(owner)
        await agent.tasks.save(new_task(), context)
        await agent.configs.set_info("task", new_config(), context)
        await assert_private(agent, database, "task", strangers)

        for _ in range(2):
            await agent.tasks.save(new_task(text="again"), context)
        assert await agent.tasks.get("task", context) == new_task(text="again")
        assert await agent.configs.get_info("task", context) == [new_config()]
        assert await agent.listed(context) == ["task"]
        assert await agent.configs.get_info_for_dispatch("task") == [new_config()]
        await agent.tasks.delete("task", context)
        await agent.configs.delete_info("task", context)
        assert snapshot(database) == [[], []]


async def urls(agent, task_id, context=None):
    """What a caller reads, or with no caller, which webhooks are called."""
    store = agent.configs
    configs = await (store.get_info(task_id, context) if context else store.get_info_for_dispatch(task_id))
    return sorted(config.url for config in configs)


async def test_push_configs_follow_their_tasks_owner(expanded, old, make_agent):
    store, agent = old.store(expanded.url), make_agent(expanded.engine())
    store.save(samples.task(id="task"))
    store.set_config("task", samples.push_config(id="old", url="old"))
    # With no id, both callers set the config that has the task's id.
    for context, config_id, url in ((BOB, "", "replaced"), (ALICE, "", "alice"), (BOB, "own", "bob")):
        await agent.configs.set_info("task", new_config(config_id=config_id, url=url), context)
    assert [await urls(agent, "task", context) for context in (ALICE, BOB)] == [["alice", "old"], ["bob", "old"]]
    assert await urls(agent, "task") == ["alice", "bob", "old"]

    expanded.sql("UPDATE tasks SET owner = 'alice'")
    assert await urls(agent, "task") == await urls(agent, "task", ALICE) == ["alice", "old"]
    for stranger in (BOB, ANONYMOUS):
        assert await urls(agent, "task", stranger) == []
        await agent.configs.delete_info("task", stranger)
        with pytest.raises(TaskNotFoundError):
            await agent.configs.set_info("task", new_config(config_id="old"), stranger)
    await agent.configs.set_info("task", new_config(config_id="own", url="hers now"), ALICE)
    assert await urls(agent, "task") == ["alice", "hers now", "old"]


async def test_a_webhook_that_the_old_sdk_adds_belongs_to_the_tasks_owner(expanded, old, make_agent):
    store, agent = old.store(expanded.url), make_agent(expanded.engine())
    await api.assign_owners(api.Target(expanded.url), agents.IN_PROCESS, everyone="svc")
    await agent.tasks.save(new_task(), ALICE)
    store.set_config("task", samples.push_config(id="task", url="old"))
    assert await urls(agent, "task") == await urls(agent, "task", ALICE) == ["old"]
    assert await urls(agent, "task", caller("svc")) == []
    await agent.configs.set_info("task", new_config(config_id="", url="new"), ALICE)
    assert await urls(agent, "task") == await urls(agent, "task", ALICE) == ["new"]


@pytest.mark.engines("sqlite", "mysql")
async def test_stores_that_name_callers_differently_share_a_task_and_its_webhooks(expanded, make_agent):
    agent = make_agent(expanded.engine())
    agent.tasks.owner_resolver = lambda context: "team"
    await agent.tasks.save(new_task(), ALICE)
    for context, config_id, url in ((ALICE, "", "replaced"), (BOB, "", "bob"), (ALICE, "own", "alice")):
        await agent.configs.set_info("task", new_config(config_id=config_id, url=url), context)
    assert (await urls(agent, "task"), await urls(agent, "task", BOB)) == (["alice", "bob"], ["bob"])


@pytest.mark.engines("sqlite", "mysql")
@pytest.mark.parametrize("way", ["rolling", "installed", "traced"])
async def test_owners_that_are_not_enforced_are_still_recorded_and_keep_lists_private(expanded, way):
    engine = expanded.engine()
    if way == "rolling":
        stores = (ours.RollingTaskStore, ours.RollingPushNotificationConfigStore)
        agent = agents.Agent(*(store(engine, enforce_owners=False) for store in stores))
    else:
        agent = agents.installed(engine)
        ours.install(enforce_owners=False)
        if way == "traced":
            agents.traced(engine)
    for context in (ALICE, BOB, ANONYMOUS):
        await agent.tasks.save(new_task(text=context.user.user_name), context)
        await agent.configs.set_info("task", new_config(url=context.user.user_name), context)
        assert await agent.tasks.get("task", BOB) == new_task(text=context.user.user_name)
        assert await urls(agent, "task", BOB) == await urls(agent, "task") == [context.user.user_name]
    assert [await agent.listed(context) for context in (ALICE, BOB, ANONYMOUS)] == [["task"], [], []]
    await agent.tasks.delete("task", BOB)
    await agent.configs.delete_info("task", BOB)
    assert snapshot(expanded) == [[], []]


@pytest.mark.engines("sqlite")
async def test_a_resolver_that_names_nobody_is_named(expanded, make_agent):
    def from_header(context):
        return context.state.get("user")

    agent = make_agent(expanded.engine())
    agent.tasks.owner_resolver = agent.configs.owner_resolver = from_header
    for call in (
        agent.tasks.save(new_task(), ALICE),
        agent.tasks.get("task", ALICE),
        agent.listed(ALICE),
        agent.configs.set_info("task", new_config(), ALICE),
        agent.configs.get_info("task", ALICE),
    ):
        with pytest.raises(api.A2ADBError, match=r"owner_resolver .*from_header returned None"):
            await call
    assert snapshot(expanded) == [[], []]
