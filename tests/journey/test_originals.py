import pytest

from a2a_db import api
from tests.journey import odd_rows
from tests.journey.steps import contract, labels, migrate, problems, rollback
from tests.support import samples


@pytest.fixture
async def writer(database, target, old):
    """0.3, on a database in which the tasks a, b and c have been repaired."""
    store = old.store(database.url).initialize()
    store.save_many(odd_rows.with_timestamp(id, "yesterday") for id in "abc")
    await api.expand(target)
    await migrate(target)
    return store


async def saved(target):
    return sorted(entry.task_id for entry in (await api.list_originals(target)).originals)


async def test_list_show_and_restore(target, writer):
    assert await saved(target) == ["a", "b", "c"]
    [shown] = await api.show_originals(target, "a")
    assert (shown.reason, "yesterday" in shown.content["status"]) == ("timestamp-not-understood", True)
    writer.save(samples.task(id="b"))
    writer.delete("c")

    result = await api.restore_originals(target, everything=True)
    assert (result.count, sorted(result.refused), result.exit_code) == (1, ["b", "c"], 4)
    assert writer.get("a")["status"]["timestamp"] == "yesterday"
    assert writer.get_many("bc") == [samples.task(id="b"), None]

    await api.restore_originals(target, ["b"], force=True)
    assert writer.get("b")["status"]["timestamp"] == "yesterday"
    await api.restore_originals(target, ["b"])
    assert writer.get("b") == samples.task(id="b")


@pytest.mark.engines("sqlite", "postgresql")
async def test_rollback_restores_only_rows_that_have_not_changed(target, writer):
    writer.save(samples.task(id="b"))
    writer.delete("c")
    await contract(target)

    assert (await rollback(target)).tables["tasks"].counts["restored"] == 1
    assert writer.get("a")["status"]["timestamp"] == "yesterday"
    assert writer.get_many("bc") == [samples.task(id="b"), None]
    assert await saved(target) == ["b", "c"]


async def test_purge_guards_the_only_copy_of_a_row(database, target, writer):
    odd_rows.add_not_a_task(database, writer, "q")
    writer.delete("c")
    await contract(target, quarantine=True)

    assert (await api.purge_originals(target, orphans=True)).count == 1
    assert (await api.purge_originals(target, ["a"])).count == 1
    with pytest.raises(api.NotSafeError, match="--force"):
        await api.purge_originals(target, everything=True)
    with pytest.raises(api.UsageError):
        await api.purge_originals(target)
    assert await saved(target) == ["b", "q"]
    assert (await api.purge_originals(target, everything=True, force=True)).count == 2


@pytest.mark.engines("sqlite")
async def test_a_quarantined_row_never_replaces_a_new_one(database, target, writer, stock):
    odd_rows.add_not_a_task(database, writer, "q")
    await contract(target, quarantine=True)
    stock.store(database.url).save({"id": "q", "contextId": "new", "status": {"state": "TASK_STATE_WORKING"}})

    assert (await rollback(target, quarantine=True, dry_run=True)).exit_code == 0
    result = await rollback(target)

    assert (problems(result), result.readable_by_v03) == ({"q": "id-taken"}, True)
    assert (writer.get("q")["contextId"], await saved(target)) == ("new", ["q"])


@pytest.mark.engines("sqlite")
async def test_rollback_can_quarantine_what_0_3_cannot_read(database, target, writer):
    odd_rows.add_not_a_task(database, writer, "q")

    assert (await rollback(target, quarantine=True)).readable_by_v03
    assert (labels(database), await saved(target)) == ({"0.3": 3}, ["q"])
    assert (await api.restore_originals(target, ["q"])).count == 1
    assert labels(database) == {"0.3": 4}


@pytest.mark.engines("sqlite")
async def test_an_encrypted_original_is_shown_only_with_its_key(database, target, old, key):
    config = odd_rows.configs()["time-1"]
    old.store(database.url, encryption_key=key).initialize().set_config("t", config)
    await api.expand(target)
    await contract(target, encryption_keys=[key])

    assert config["token"] not in repr(await api.show_originals(target, "t"))
    assert config["token"] in repr(await api.show_originals(target, "t", encryption_keys=[key]))


@pytest.mark.engines("sqlite")
async def test_quarantine_refuses_a_table_with_columns_that_it_would_lose(database, target, writer):
    database.sql("ALTER TABLE tasks ADD COLUMN team TEXT")

    with pytest.raises(api.A2ADBError, match="would lose the columns team"):
        await contract(target, quarantine=True)
    assert labels(database) == {"0.3": 3}
