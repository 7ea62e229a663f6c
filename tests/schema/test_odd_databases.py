"""Databases that are not the plain 0.3 one."""

import re

import pytest

from a2a_db import api
from a2a_db.declarations import head
from tests.schema.helpers import FIRST, PUSH, SECOND, assert_complete, describe, stamps, target
from tests.support import samples


def stamp(database, *revisions):
    database.sql("CREATE TABLE a2a_alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    for revision in revisions:
        database.sql("INSERT INTO a2a_alembic_version VALUES (:revision)", revision=revision)


async def test_columns_added_by_hand_are_kept_as_they_are(database, ids):
    database.sql("ALTER TABLE tasks ADD COLUMN OWNER VARCHAR(100) DEFAULT 'team'")
    database.sql(f"ALTER TABLE {PUSH} ADD COLUMN owner VARCHAR(255)")
    database.sql(f"CREATE INDEX by_hand ON {PUSH} (owner)")
    before = await describe(database)
    await api.expand(target(database, deadline=5))
    after = await describe(database)
    assert before["tasks"]["columns"].items() < after["tasks"]["columns"].items()
    assert after[PUSH]["indexes"] == {"by_hand": ["owner"]}
    await assert_complete(target(database))


@pytest.mark.engines("sqlite")
async def test_a_column_of_another_type_is_refused_and_never_passes_for_ready(database, ids):
    await api.expand(target(database))
    database.sql("ALTER TABLE tasks DROP COLUMN protocol_version")
    database.sql("ALTER TABLE tasks ADD COLUMN protocol_version INTEGER")
    with pytest.raises(api.A2ADBError, match="protocol_version exists with the type integer"):
        await api.expand(target(database))
    assert not (await api.current(target(database))).ready


async def test_the_02_column_is_refused_with_sql_that_mends_it(database, ids):
    database.sql(f"ALTER TABLE tasks RENAME COLUMN context_id TO {database.quote('contextId')}")
    before = await describe(database)
    with pytest.raises(api.A2ADBError, match=r"a2a-sdk 0\.2") as raised:
        await api.expand(target(database))
    assert await describe(database) == before
    database.sql(re.search("`(ALTER .* TO context_id)`", str(raised.value))[1])
    await api.expand(target(database))
    await assert_complete(target(database))


@pytest.mark.engines("sqlite", "mysql")
@pytest.mark.parametrize("found", [[head()], [FIRST, SECOND, head()], [FIRST, SECOND]])
async def test_false_stamps_are_seen_through(database, ids, found):
    stamp(database, *found)
    assert not (await api.current(target(database))).ready
    await api.expand(target(database))
    await assert_complete(target(database))


@pytest.mark.engines("sqlite")
async def test_a_newer_revision_is_reported_and_left(database, ids):
    stamp(database, "f00df00df00d")
    assert "f00df00df00d is not known" in (await api.expand(target(database))).notices[0]
    assert (await api.current(target(database))).ready
    with pytest.raises(api.A2ADBError, match="f00df00df00d is not known"):
        await api.downgrade(target(database), force=True)
    assert stamps(database) == ["f00df00df00d"]


async def test_a_missing_table_names_the_candidates_unless_it_is_to_be_created(database, old):
    samples.fill(database, 1, old=old, tasks_table="shop_tasks", push_table="shop_hooks")
    before = await describe(database)
    with pytest.raises(api.A2ADBError, match=r"no table tasks\..* shop_tasks\..*--create"):
        await api.expand(target(database))
    with pytest.raises(api.A2ADBError, match=rf"no table {PUSH}\..* shop_hooks\."):
        await api.expand(target(database, "shop_tasks"))
    assert await describe(database) == before

    await api.expand(target(database), create=True)
    assert (await describe(database))["shop_tasks"] == before["shop_tasks"]
    shop = target(database, "shop_tasks", "shop_hooks")
    assert not (await api.current(shop)).ready
    await api.expand(shop)
    await assert_complete(shop)


@pytest.mark.engines("sqlite", "postgresql")
async def test_another_applications_tables_are_never_touched(database, old):
    for name in ("tasks", "task_events"):
        database.sql(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, owner VARCHAR(20), status VARCHAR(20))")
    theirs = await describe(database)
    for command in (api.expand, api.downgrade):
        with pytest.raises(api.A2ADBError, match="tasks is not A2A's"):
            await command(target(database))
    assert await describe(database) == theirs

    samples.fill(database, 1, old=old, tasks_table="agent_tasks")
    agent = target(database, "agent_tasks")
    assert "task_events is another application's" in (await api.expand(agent)).notices[0]
    await assert_complete(agent)
    await api.downgrade(agent, force=True)
    assert theirs.items() <= (await describe(database)).items()


@pytest.mark.engines("sqlite", "postgresql")
async def test_an_index_name_that_another_table_has_taken_does_not_matter(database, ids):
    database.sql("CREATE TABLE archive (owner VARCHAR(20))")
    database.sql("CREATE INDEX idx_tasks_owner_last_updated ON archive (owner)")
    archive = (await describe(database))["archive"]
    await api.expand(target(database))
    await assert_complete(target(database))
    await api.downgrade(target(database))
    assert (await describe(database))["archive"] == archive


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("by_script", [False, True])
async def test_nested_partitions(database, ids, old, by_script):
    database.run_script("""
        ALTER TABLE tasks RENAME TO flat;
        CREATE TABLE tasks (LIKE flat, PRIMARY KEY (id)) PARTITION BY RANGE (id);
        CREATE SCHEMA cold;
        CREATE TABLE cold."Low" PARTITION OF tasks FOR VALUES FROM (MINVALUE) TO ('8');
        CREATE TABLE high PARTITION OF tasks DEFAULT PARTITION BY HASH (id);
        CREATE TABLE high_0 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE high_1 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO tasks SELECT * FROM flat;
        DROP TABLE flat;
    """)
    indexes = "SELECT indisvalid FROM pg_index WHERE pg_get_indexdef(indexrelid) LIKE '%(owner, last_updated)'"
    if by_script:
        database.run_script(await api.expand_script(target(database)))
    else:
        await api.expand(target(database))
    assert database.sql(indexes) == [(True,)] * 5
    await assert_complete(target(database))
    await api.downgrade(target(database))
    assert database.sql(indexes) == []
    assert None not in old.store(database.url).get_many(ids)
