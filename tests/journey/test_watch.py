"""What a gate's looks see, and what they do not."""

import pytest

from a2a_db.db.connecting import connect
from a2a_db.phases.watch import watching
from a2a_db.schema import inspection
from tests.journey.steps import PUSH, expanded, set_column
from tests.support import samples


@pytest.fixture
async def ids(database, old):
    ids = await expanded(database, old, 30)
    for name in ("first", "second"):
        old.store(database.url).set_config(ids[0], samples.push_config(id=name))
    return ids


@pytest.fixture
async def look(target, ids):
    async with connect(target) as opened:
        layout = await inspection.load(opened)
        async with watching(opened, layout, layout.row_kinds, v10=False) as watch:

            async def look():
                writes = await watch.look()
                return writes.by_v03.ids, writes.by_v1.ids

            assert await look() == ([], [])
            yield look


async def test_each_change_is_seen_once_even_if_it_restores_what_was_there(database, ids, look):
    [(before,)] = database.sql("SELECT status FROM tasks WHERE id = :id", id=ids[5])
    for status in ({"state": "rejected"}, before):
        set_column(database, ids[5], "status", status)
        assert await look() == ([ids[5]], [])
        assert await look() == ([], [])
    set_column(database, ids[6], "history", [])
    assert await look() == ([ids[6]], [])


async def test_writes_that_leave_the_content_alone_are_not_seen(database, ids, look):
    database.sql("UPDATE tasks SET kind = 'task', last_updated = '2025-07-02 18:43:53' WHERE id > :id", id=ids[9])
    database.sql("DELETE FROM tasks WHERE id = :id", id=ids[1])
    if rewrite := {"postgresql": "VACUUM FULL", "sqlite": "VACUUM"}.get(database.engine_name):
        database.sql(rewrite)
    assert await look() == ([], [])


async def test_a_config_is_told_from_the_others_of_its_task(database, ids, look):
    change = f"UPDATE {PUSH} SET config_data = :data, protocol_version = '0.3' WHERE config_id = 'second'"
    database.sql(change, data=b'{"url": "https://hooks.invalid/other"}')
    assert await look() == ([], [ids[0]])
