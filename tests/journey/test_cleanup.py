"""`cleanup`, the exports, and the undoing of an overwrite."""

import json

import pytest

from a2a_db import api
from a2a_db.names import PLACEHOLDER_OWNER
from tests.faults.snapshot import take
from tests.journey import odd_rows
from tests.journey.steps import PUSH, check, contract, everything, expanded, findings, rollback
from tests.support import samples


def owners(database, table="tasks", key="id"):
    return dict(database.sql(f"SELECT {key}, owner FROM {table}"))


async def test_cleanup_leaves_a_plain_1_x_database(database, target, old, stock):
    [id] = await expanded(database, old, 1)
    await api.assign_owners(target, everyone="alice")
    await contract(target)
    with pytest.raises(api.GateRefusedError, match="Not confirmed"):
        await api.cleanup(target)

    assert (await api.cleanup(target, yes=True)).changes

    left = " ".join(str(fact) for fact in take(database, None, ()))
    assert "a2a_db" not in left and "a2a-db" not in left and "alice" not in left
    assert PLACEHOLDER_OWNER not in left or database.engine_name == "sqlite"
    store = stock.store(database.url)
    store.save(store.get(id, user="alice") | {"id": "copy"}, user="alice")
    assert (await api.cleanup(target)).changes == []
    for result in (await api.current(target), await api.history(target)):
        assert result.next_step == "None: this is a plain 1.x database."
    for result in (await api.status(target), await check(target)):
        assert (result.next_step[:4], [f for f in result.findings if f.level == "blocker"]) == ("None", [])
    assert (await api.expand(target)).changes == ["Start a2a-db's own records for tasks"]


@pytest.mark.engines("sqlite")
async def test_each_remedy_clears_its_refusal(database, target, old, tmp_path):
    await expanded(database, old, 0)
    writer, task = old.store(database.url), odd_rows.with_timestamp("t", "yesterday")
    writer.save(task | {"status": task["status"] | {"state": "working"}})
    writer.set_config("t", samples.push_config())
    old.store(database.url, tasks_table="billing", push_table="billing_push").initialize()
    billing = api.Target(database.url, api.Tables("billing", "billing_push"))

    async def reasons():
        before = everything(database)
        with pytest.raises(api.GateRefusedError) as refusal:
            await api.cleanup(target, yes=True)
        assert everything(database) == before
        assert refusal.value.findings == [f for f in (await check(target, "cleanup")).findings if f.level == "blocker"]
        return set(findings(refusal.value))

    assert await reasons() == {"0.3-rows", "unowned-rows", "0.3-webhooks", "agents-behind"}
    await contract(target)
    await api.assign_owners(target, everyone="alice")
    await api.expand(billing)
    await contract(billing)
    database.sql("INSERT INTO a2a_db_instances VALUES ('i', 'tasks', 'web:7', '1.4.1', '1.0', 1, datetime('now'))")
    assert await reasons() == {"0.3-webhooks", "rolling-stores", "saved-originals"}

    database.cli("originals", "export", tmp_path / "saved").check()
    [saved] = map(json.loads, (tmp_path / "saved").read_text().splitlines())
    assert json.loads(saved["content"]["status"])["timestamp"] == "yesterday"
    assert (tmp_path / "saved").stat().st_mode & 0o077 == 0
    await api.purge_originals(target, everything=True)
    database.sql("""UPDATE tasks SET status = '{"state": "TASK_STATE_COMPLETED"}'""")
    database.sql("UPDATE a2a_db_instances SET seen_at = datetime('now', '-6 minutes')")

    assert "until the cleanup of billing" in database.cli("cleanup", "--yes").check().stdout
    assert (await api.status(billing)).guarded
    await api.cleanup(billing, yes=True)
    assert [name for name in everything(database) if name.startswith("a2a_db")] == []


@pytest.mark.engines("sqlite", "mysql")
async def test_exported_owners_come_back_after_a_downgrade(database, target, old, tmp_path):
    names = ['O\'Neil, "Bob"', "ünï;\\code", f"{PLACEHOLDER_OWNER}+", "=1+1", "", " padded", "NULL", PLACEHOLDER_OWNER]
    ids, file = await expanded(database, old, len(names)), tmp_path / "owners.csv"
    for id, name in zip(ids, names, strict=True):
        database.sql("UPDATE tasks SET owner = :name WHERE id = :id", name=name, id=id)

    result = await api.export_owners(target, file)

    assert (result.count, result.exit_code, result.left_out_ids) == (4, 4, ids[5:7])
    assert "1 task belongs to the anonymous caller" in result.notices[0]
    for taken, why in ((file, "exists"), (tmp_path / "no" / "folder", "cannot be written"), ("-", "standard output")):
        with pytest.raises(api.A2ADBError, match=why):
            await api.export_owners(target, taken)
    await rollback(target)
    await api.downgrade(target, force=True)
    await api.expand(target)
    await api.assign_owners(target, from_csv=file)
    assert owners(database) == dict(zip(ids, [*names[:4], *[PLACEHOLDER_OWNER] * 4], strict=True))
    assert list(tmp_path.glob(".a2a-db*")) == []


async def test_the_last_overwrite_can_be_undone(database, target, old, tmp_path):
    ids = await expanded(database, old, 4)
    for id in ids:
        old.store(database.url).set_config(id, samples.push_config())
    with pytest.raises(api.A2ADBError, match="No former owners"):
        await api.assign_owners(target, undo=True)
    (tmp_path / "first.csv").write_text(f"task_id,owner\n{ids[0]},alice\n{ids[1]},bob\n")
    await api.assign_owners(target, from_csv=tmp_path / "first.csv", overwrite=True)
    before = owners(database)
    await api.assign_owners(target, everyone="mistake", overwrite=True)
    for table, key in (("tasks", "id"), (PUSH, "task_id")):
        database.sql(f"UPDATE {table} SET owner = 'carol' WHERE {key} = :id", id=ids[3])

    for changed in (3, 0):
        assert (await api.assign_owners(target, undo=True)).tables["tasks"].changed == changed
        assert owners(database) == owners(database, PUSH, "task_id") == before | {ids[3]: "carol"}
