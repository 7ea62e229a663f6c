import asyncio

import pytest

from a2a_db import api
from tests.conversions import agents
from tests.journey.steps import PUSH
from tests.support import samples

EVERY_TASK = [f"t{number}" for number in range(6)]
sqlite_only = pytest.mark.engines("sqlite")


def add_cluster_rows(database, task_id):
    database.sql("INSERT INTO task_versions (task_id, version) VALUES (:id, 1)", id=task_id)
    for version in (1, 2):
        insert = "INSERT INTO task_events (task_id, task_version, event_data) VALUES (:id, :version, :data)"
        database.sql(insert, id=task_id, version=version, data=b"event")


async def test_all_takes_unowned_rows_and_what_03_writes_next(database, target, agent, owners, stock):
    name = "O'Neil \\ 100% :zoë"
    database.sql("UPDATE tasks SET owner = 'alice' WHERE id = 't0'")
    database.sql("UPDATE tasks SET owner = NULL WHERE id = 't1'")
    add_cluster_rows(database, "t1")
    agent.set_config("gone", samples.push_config())

    await api.assign_owners(target, everyone=name)
    agent.save(samples.task(id="later"))
    agent.set_config("later", samples.push_config())

    expected = dict.fromkeys([*EVERY_TASK, "later"], name) | {"t0": "alice"}
    assert owners() == expected
    # The config that 0.3 added to alice's task follows her task.
    assert owners(PUSH) == expected | {"gone": name}
    assert owners("task_versions") == {"t1": name}
    assert database.sql("SELECT owner FROM task_events") == [(name,), (name,)]
    assert stock.store(database.url).list(user=name)["totalSize"] == 6


async def test_a_task_and_its_rows_change_together_or_not_at_all(database, agent, owners):
    add_cluster_rows(database, "t2")
    held = database.open_transaction("UPDATE task_versions SET version = 2")
    with held, pytest.raises(api.A2ADBError, match="Gave up"):
        await api.assign_owners(api.Target(database.url, deadline=0.5), from_metadata="channel")
    assert "t2" not in owners() | owners(PUSH) | owners("task_events")

    await api.assign_owners(api.Target(database.url), from_metadata="channel")
    assert owners()["t2"] == owners(PUSH)["t2"] == owners("task_versions")["t2"] == owners("task_events")["t2"]


async def test_from_metadata_takes_only_real_names(database, target, agent, owners):
    values = {"m0": "alice", "m1": "A2A_USER_4f1c", "m2": 42, "m3": "", "m4": {"name": "x"}, "m5": "x" * 256}
    for task_id, value in values.items():
        agent.save(samples.task(id=task_id, metadata={"adk_user_id": value, "note": "\0"}))
    agent.save(samples.task(id="m6", metadata=None))

    result = await api.assign_owners(target, from_metadata="adk_user_id")

    assert owners() == {"m0": "alice", "m2": "42"}
    assert result.exit_code == 4
    assert sorted(result.tables["tasks"].problems["unusable-owner"].ids) == ["m4", "m5"]


async def test_counts_tell_similar_owners_apart(database, target, old, stock):
    store = stock.store(database.url, compat=True).initialize()
    for number, user in enumerate(["alice", "alice", "Alice", "alice ", ""]):
        store.save({"id": f"n{number}", "contextId": "c", "status": {"state": "TASK_STATE_WORKING"}}, user=user)
    old.store(database.url).save(samples.task())

    counted = [(entry.owner, entry.tasks) for entry in (await api.count_owners(target)).owners]

    assert counted == [(None, 1), ("alice", 2), ("", 1), ("Alice", 1), ("alice ", 1)]


@sqlite_only
async def test_overwrite_changes_owned_rows_too(database, target, agent, owners):
    await api.assign_owners(target, everyone="first")
    await api.assign_owners(target, everyone="second")
    assert set(owners().values()) == {"first"}

    await api.assign_owners(target, everyone="second", overwrite=True)
    assert owners() == owners(PUSH) == dict.fromkeys(EVERY_TASK, "second")

    await api.assign_owners(target, everyone="legacy_v03_no_user_info", overwrite=True)
    assert owners() == owners(PUSH) == {}


@sqlite_only
async def test_a_dry_run_counts_and_writes_nothing(database, agent):
    before = database.run_script(".dump")
    result = database.cli("owners", "assign", "--all", "", "--dry-run", "--json").check().json

    assert result["tables"]["tasks"]["changed"] == 6
    assert "not logged in can list" in result["notices"][0]
    assert database.run_script(".dump") == before


@sqlite_only
async def test_another_agents_configs_in_a_shared_table_are_left(database, old, target, agent, owners):
    other = old.store(database.url, tasks_table="other_tasks")
    other.save(samples.task(id="theirs"))
    other.set_config("theirs", samples.push_config())

    await api.assign_owners(target, everyone="alice")
    other.set_config("theirs", samples.push_config(1))

    assert owners(PUSH) == dict.fromkeys(EVERY_TASK, "alice")


@pytest.mark.engines("postgresql", "mariadb")
async def test_runs_beside_live_traffic_and_a_duplicate(database, old, target, owners):
    ids = samples.fill(database, 1500, old=old)
    await api.expand(target)
    with old.store(database.url).traffic(pause=0.002, existing=ids[:50]) as traffic:
        await asyncio.gather(*(api.assign_owners(target, everyone="svc") for _ in range(2)))

    assert traffic.failures == []
    assert owners() == dict.fromkeys([*ids, *traffic.acknowledged], "svc")


@sqlite_only
@pytest.mark.parametrize(
    "sources", [{}, {"everyone": "a", "from_metadata": "b"}, {"everyone": "x" * 256}, {"everyone": "a\nb"}]
)
async def test_wrong_usage_is_refused(target, sources):
    with pytest.raises(api.UsageError, match="--all"):
        await api.assign_owners(target, **sources)


async def test_a_webhook_that_a_stranger_set_goes_to_the_originals(database, target, agent, owners):
    configs = agents.rolling(database.engine()).configs
    for task_id, name in (("t0", "bob"), ("t0", "alice"), ("t1", "bob")):
        await configs.set_info(task_id, agents.new_config(task_id, name), agents.caller(name))

    for dry_run in (True, False):
        result = await api.assign_owners(target, api.BatchOptions(dry_run=dry_run), everyone="alice")
        assert result.tables["tasks"].counts["webhooks_set_aside"] == 2
        assert any(
            notice.startswith("Someone other than the task's owner had set 2 push configs") for notice in result.notices
        )
    assert database.sql(f"SELECT DISTINCT owner FROM {PUSH}") == [("alice",)]
    assert database.sql(f"SELECT task_id FROM {PUSH} WHERE config_id IN ('alice', 'bob')") == [("t0",)]
    saved = (await api.list_originals(target)).originals
    assert sorted((entry.task_id, entry.config_id, entry.reason) for entry in saved) == [
        (task_id, "bob", "not-the-owners") for task_id in ("t0", "t1")
    ]
    await api.restore_originals(target, ["t1"])
    assert database.sql(f"SELECT task_id, owner FROM {PUSH} WHERE config_id = 'bob'") == [("t1", "bob")]


@pytest.mark.parametrize("command", ["migrate", "contract"])
async def test_a_webhook_that_03_adds_stays_its_task_owners_when_it_is_labelled(database, target, agent, command):
    await api.assign_owners(target, everyone="svc")
    new = agents.rolling(database.engine())
    await new.tasks.save(agents.new_task(), agents.ALICE)
    agent.set_config("task", samples.push_config(id="hers"))
    await getattr(api, command)(target, agents.IN_PROCESS, *[agents.NO_WAIT] * (command == "contract"))
    assert [config.id for config in await new.configs.get_info("task", agents.ALICE)] == ["hers"]
    assert [config.id for config in await new.configs.get_info_for_dispatch("task")] == ["hers"]
