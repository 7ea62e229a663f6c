"""The gates of downgrade, and what it leaves to other agents."""

import pytest

from a2a_db import api
from a2a_db.declarations import head
from tests.schema.helpers import (
    FIRST,
    PUSH,
    SECOND,
    assert_complete,
    describe,
    on_statement,
    stamps,
    target,
    without_stamp,
)
from tests.support import samples

pytestmark = pytest.mark.engines("sqlite")
NATIVE = {"id": "native", "contextId": "c", "status": {"state": "TASK_STATE_WORKING"}}


async def refusals(database, revision="base", **options):
    before = await describe(database)
    with pytest.raises(api.GateRefusedError) as raised:
        await api.downgrade(target(database), revision, **options)
    assert await describe(database) == before
    return [finding.code for finding in raised.value.findings]


@pytest.mark.engines("sqlite", "postgresql")
@pytest.mark.parametrize("damage", ["SELECT 1", "UPDATE tasks SET protocol_version = NULL", f"DROP TABLE {PUSH}"])
async def test_nothing_gets_past_10_rows(database, ids, stock, damage):
    await api.expand(target(database))
    stock.store(database.url).save(NATIVE)
    database.sql(damage)
    for revision in ("base", "-1"):
        assert await refusals(database, revision, force=True) == ["1.0-rows"]


async def test_10_rows_are_seen_in_a_half_expanded_schema(database, ids, stock):
    await api.expand(target(database))
    stock.store(database.url).save(NATIVE)
    database.sql(f"ALTER TABLE {PUSH} DROP COLUMN protocol_version")
    assert await refusals(database, force=True) == ["1.0-rows"]


@pytest.mark.engines("sqlite", "postgresql", "mysql", "mariadb")
async def test_losses_need_force(database, ids, old):
    plain, tasks = await describe(database), old.store(database.url).get_many(ids)
    await api.expand(target(database), legacy_owner="alice")
    database.sql("INSERT INTO task_events (task_id, task_version, event_data) VALUES ('t', 1, 'x')")
    now = {"sqlite": "datetime()", "postgresql": "now() AT TIME ZONE 'UTC'"}.get(database.engine_name, "UTC_TIMESTAMP")
    database.sql(f"UPDATE tasks SET last_updated = {now}")
    assert await refusals(database) == ["named-owners", "events", "1.x-active"]
    assert await refusals(database, "-1") == ["events"]
    await api.downgrade(target(database), force=True)
    assert await without_stamp(database) == plain
    assert old.store(database.url).get_many(ids) == tasks


async def test_gates_start_over_when_another_run_drops_what_they_read(database, ids):
    def drop_once(statement):
        if "FROM task_events" in statement:
            database.sql("DROP TABLE task_events")

    await api.expand(target(database))
    result = await api.downgrade(api.Target(on_statement(database.engine(), drop_once)))
    assert result.revisions == [] and "Drop table task_events" not in result.changes


async def test_one_revision_at_a_time(database, ids, old):
    for revision in (FIRST, SECOND, head()):
        assert (await api.expand(target(database), "+1")).revisions == [revision]
    for expected in ([SECOND], [FIRST], []):
        assert (await api.downgrade(target(database), "-1")).revisions == expected
        old.store(database.url).save(samples.task(len(expected)))
    with pytest.raises(api.UsageError, match="no revision"):
        await api.downgrade(target(database), "-1")
    assert (await api.downgrade(target(database))).changes == []


async def test_a_new_default_owner_below_head_does_not_break_03(database, ids, old):
    await api.expand(target(database), FIRST)
    with pytest.raises(api.UsageError, match="head"):
        await api.expand(target(database), FIRST, legacy_owner="bob")
    old.store(database.url).save(samples.task(id="later"))


async def test_originals_are_kept(database, ids):
    database.sql("""UPDATE tasks SET status = '{"state": "working", "timestamp": "yesterday"}'""")
    await api.expand(target(database))
    await api.migrate(target(database), api.BatchOptions(workers=1))
    result = await api.downgrade(target(database), force=True)
    assert "3 saved originals" in result.notices[0]
    assert database.sql("SELECT COUNT(*) FROM a2a_db_originals") == [(3,)]


@pytest.mark.engines("sqlite", "postgresql")
@pytest.mark.parametrize("push", [PUSH, "shop_hooks"])
async def test_two_agents_leave_one_after_the_other(database, ids, old, push):
    samples.fill(database, 1, old=old, tasks_table="shop_tasks", push_table=push)
    plain, first, second = await describe(database), target(database), target(database, "shop_tasks", push)
    await api.expand(first)
    await api.expand(second)

    result = await api.downgrade(first)
    assert "Another agent" in result.notices[0]
    assert (await describe(database))["tasks"] == plain["tasks"]
    await assert_complete(second)
    assert database.sql("SELECT tasks_table FROM a2a_db_state") == [("shop_tasks",)]

    await api.downgrade(second)
    assert (await without_stamp(database), stamps(database)) == (plain, [])
