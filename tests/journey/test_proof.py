"""The whole way forward and back, with the real SDKs as judges."""

import json

import pytest

from a2a_db import api
from tests.journey import odd_rows
from tests.journey.steps import PUSH, column, contract, labels, migrate, problems, rollback, set_column
from tests.support import samples, sdk


def content(database):
    rows = database.sql("SELECT id, context_id, kind, status, artifacts, history, metadata FROM tasks")
    return {row[0]: (*row[1:3], *(json.dumps(json.loads(text), sort_keys=True) for text in row[3:])) for row in rows}


@pytest.fixture
async def expected(servers, old, stock):
    """What the SDK itself makes of the tidy rows, which no command of ours has converted."""
    with servers["sqlite"].database() as reference:
        tasks, store = odd_rows.tasks(tidy=True), old.store(reference.url).initialize()
        store.save_many(tasks)
        for task_id, config in odd_rows.configs().items():
            store.set_config(task_id, config)
        await api.expand(api.Target(reference.url), legacy_owner="alice")
        reader = stock.store(reference.url, user="alice", compat=True)
        yield (
            reader.get_many(task["id"] for task in tasks),
            {task_id: reader.get_configs(task_id) for task_id in odd_rows.configs()},
        )


@pytest.mark.parametrize("migrated", [True, False], ids=["migrated-encrypted", "unmigrated-plain"])
async def test_both_sdks_read_what_went_in(database, target, old, stock, key, expected, migrated):
    key, keys = (key, [key]) if migrated else (None, [])
    writer = old.store(database.url, encryption_key=key).initialize()
    writer.save_many([*odd_rows.tasks(), odd_rows.with_part("flagged", odd_rows.FLAGGED)])
    for task_id, config in odd_rows.configs().items():
        writer.set_config(task_id, config)
    ids = [task["id"] for task in odd_rows.tasks()]
    went_in, stored = writer.get_many([*ids, "flagged"]), content(database)

    await api.expand(target)
    if migrated:
        assert (await migrate(target, encryption_keys=keys)).exit_code == 0
        assert set(labels(database)) == {None, "0.3"}
        assert all(writer.get_many(ids))
    assert (await contract(target, encryption_keys=keys)).exit_code == 0
    await api.assign_owners(target, everyone="alice")

    reader = stock.store(database.url, encryption_key=key, user="alice")
    assert (labels(database), labels(database, PUSH)) == ({"1.0": len(went_in)}, {"1.0": 3})
    assert reader.get_many(ids) == expected[0]
    assert {task_id: reader.get_configs(task_id) for task_id in odd_rows.configs()} == expected[1]
    assert reader.get("flagged")["artifacts"][0]["parts"][0]["data"] == odd_rows.FLAGGED["data"]
    assert reader.list(pageSize=100)["totalSize"] == len(went_in)
    assert "9007199254740993" in column(database, "part-0", "artifacts")
    at_rest = database.sql(f"SELECT config_data FROM {PUSH} UNION ALL SELECT config_data FROM a2a_db_originals")
    assert {bytes(data).startswith(b"gAAAA") for (data,) in at_rest if data} == {migrated}

    back = await rollback(target, encryption_keys=keys)
    assert (back.exit_code, back.readable_by_v03) == (0, True)
    assert (await api.list_originals(target)).total == 0
    await api.downgrade(target, force=True)
    reader = old.store(database.url, encryption_key=key)
    assert reader.get_many([*ids, "flagged"]) == went_in
    assert content(database) == stored
    assert {task_id: reader.get_configs(task_id)[0] for task_id in odd_rows.configs()} == odd_rows.configs()


async def test_rows_that_1x_cannot_hold_are_listed_then_quarantined_then_brought_back(database, target, old, stock):
    writer = old.store(database.url).initialize()
    writer.save_many(samples.tasks(3))
    bad = odd_rows.add_unholdable(database, writer) | odd_rows.add_not_a_task(database, writer)
    stored = content(database)
    await api.expand(target)

    for step in (migrate, contract):
        result = await step(target)
        assert (result.exit_code, problems(result)) == (4, bad)
        assert sum(rows.count for rows in result.tables["tasks"].problems.values()) == len(bad)
        assert "contract --quarantine" in result.next_step
        assert {id: content(database)[id] for id in bad} == {id: stored[id] for id in bad}
    assert labels(database) == {"1.0": 3, "0.3": len(bad)}

    result = await contract(target, quarantine=True)
    assert (result.exit_code, result.tables["tasks"].counts["quarantined"]) == (0, len(bad))
    await api.assign_owners(target, everyone="alice")
    assert len(stock.store(database.url, user="alice").list()["tasks"]) == 3

    foreseen, result = await rollback(target, dry_run=True), await rollback(target)
    assert foreseen.tables == result.tables
    assert result.tables["tasks"].counts["restored"] == len(bad)
    assert (problems(result), result.readable_by_v03) == ({odd_rows.NOT_A_TASK: odd_rows.NOT_A_TASK}, False)
    await api.downgrade(target, force=True)
    assert content(database) == stored
    assert all(old.store(database.url).get_many(bad.keys() - {odd_rows.NOT_A_TASK}))


@pytest.mark.engines("sqlite", "postgresql")
async def test_values_that_0_3_has_no_field_for_survive_a_rollback(database, target, old, stock):
    await api.expand(target)
    await contract(target)
    parts = [{"text": "a", "mediaType": "text/markdown", "filename": "a.md"}, {}, {"data": [1.0, 2.0]}]
    status = {"state": "TASK_STATE_WORKING"}
    task = {"id": "t", "contextId": "c", "status": status, "history": [{"messageId": "m", "parts": parts}]}
    config = {"id": "c", "taskId": "t", "tenant": "acme", "url": "https://hooks.invalid"}
    new = stock.store(database.url, user="alice")
    new.save(task)
    new.set_config("t", config)
    before = new.get("t")

    assert (await rollback(target)).readable_by_v03
    assert len(old.store(database.url).get("t")["history"][0]["parts"]) == 3
    assert old.store(database.url).get_configs("t")[0]["url"] == config["url"]
    await contract(target)
    assert (new.get("t"), new.get_configs("t")) == (before, [config])


async def test_old_tasks_are_listed_in_order_and_filtered(database, target, old, stock):
    tasks = samples.tasks(12, messages=1)
    for day, task in enumerate(tasks, 1):
        spelled = f"2025-07-{day:02}" + ("T12:00:00+00:00", " 12:00:00", "T14:00:00+0200")[day % 3]
        task["status"].update(timestamp=spelled, state="working" if day % 2 else "completed")
    old.store(database.url).initialize().save_many(tasks)
    await api.expand(target)
    await migrate(target)
    await api.assign_owners(target, everyone="alice")
    newest_first = [task["id"] for task in reversed(tasks)]

    for compat in (True, False):
        store = stock.store(database.url, user="alice", compat=compat)

        def listed(store=store, **request):
            return [task["id"] for task in store.list(**request)["tasks"]]

        assert listed() == newest_first
        assert listed(pageSize=5, pageToken=store.list(pageSize=5)["nextPageToken"]) == newest_first[5:10]
        assert listed(status="TASK_STATE_COMPLETED") == newest_first[::2]
        assert listed(statusTimestampAfter="2025-07-09T13:00:00Z") == newest_first[:3]
        assert listed(contextId=tasks[0]["contextId"]) == [tasks[0]["id"]]
        assert listed(user="bob") == []
        await contract(target)


async def test_a_database_half_way_through_the_sdks_runbook(database, target, old, stock):
    ids = ["by-0.3", "by-compat", "native", "mixed", "says-1.0", "says-nothing"]
    old.store(database.url).initialize().save_many(samples.task(id=id) for id in ids)
    history = column(database, "mixed", "history")
    sdk.sdk_cli(sdk.STOCK, database.url).check()
    database.sql("UPDATE tasks SET owner = 'alice'")
    compat, native = (stock.store(database.url, user="alice", compat=compat) for compat in (True, False))
    tasks = dict(zip(ids, compat.get_many(ids), strict=True))
    compat.save(tasks["by-compat"])
    native.save_many(tasks[id] for id in ("native", "mixed", "says-nothing"))
    set_column(database, "mixed", "history", history)
    database.sql("UPDATE tasks SET protocol_version = '1.0' WHERE id = 'says-1.0'")
    database.sql("UPDATE tasks SET protocol_version = NULL WHERE id = 'says-nothing'")

    notes = (await api.check(target, "migrate")).tables["tasks"].notes
    assert notes["mixed-formats"].ids == ["mixed"]
    assert sorted(notes["wrong-label"].ids) == ["says-1.0", "says-nothing"]
    assert (await contract(target)).exit_code == 0
    assert native.get_many(ids) == list(tasks.values())
    assert (await rollback(target)).readable_by_v03
    assert [len(task["history"]) for task in old.store(database.url).get_many(ids)] == [4] * len(ids)
    assert compat.get_many(ids) == list(tasks.values())
