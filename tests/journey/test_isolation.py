"""Servers that fail a save whose row is written between its read and its update."""

import asyncio
from dataclasses import replace

import pytest

from a2a_db import api
from tests.journey.steps import check, expanded, findings, labels, migrate, until


@pytest.fixture
def snapshot_isolation(server):
    server.sql("SET GLOBAL innodb_snapshot_isolation = ON")
    yield
    server.sql("SET GLOBAL innodb_snapshot_isolation = OFF")


@pytest.mark.engines("mariadb")
async def test_no_batch_is_written_while_a_save_is_under_way(database, target, old, batches, snapshot_isolation):
    first, *_ = await expanded(database, old, 20, "svc")
    with database.session() as save:

        def begin_save(ids):
            if len(batches) == 1:
                save.sql("BEGIN")
                save.sql("SELECT * FROM tasks WHERE id = :id", id=first)

        batches.meanwhile = begin_save
        run = asyncio.ensure_future(migrate(target))
        attempts = lambda: int(database.sql("SHOW GLOBAL STATUS LIKE 'Com_lock_tables'")[0][1])  # noqa: E731
        await until(lambda: batches or run.done())
        before = attempts()
        await until(lambda: attempts() > before + 2 or run.done())
        save.sql("UPDATE tasks SET context_id = 'saved' WHERE id = :id", id=first)
        save.sql("COMMIT")

    await run
    assert labels(database) == {"0.3": 20}
    assert database.sql("SELECT id FROM tasks WHERE context_id = 'saved'") == [(first,)]


@pytest.mark.engines("mariadb")
async def test_no_save_of_0_3_fails(database, target, old, snapshot_isolation):
    ids = await expanded(database, old, 20, "svc")
    with old.store(database.url).traffic(3, 0.02, existing=ids, max_tasks=0) as traffic:
        for owner in ("alice", "bob", "carol"):
            await migrate(target, max_rate=80)
            await api.assign_owners(target, api.BatchOptions(max_rate=80), from_metadata="channel", overwrite=True)
            with traffic.paused():
                database.sql("UPDATE tasks SET last_updated = NULL, owner = :owner", owner=owner)
    assert traffic.failures == []


@pytest.mark.engines("mariadb")
async def test_a_table_that_is_never_free_is_refused(database, target, old, snapshot_isolation):
    await expanded(database, old, 1, "svc")
    with database.open_transaction("SELECT * FROM tasks"), pytest.raises(api.NotSafeError, match="no such moment"):
        await migrate(replace(target, deadline=1))
    assert labels(database) == {None: 1}


@pytest.mark.engines("postgresql")
async def test_a_strict_default_isolation_is_warned_of(database, target, old):
    await expanded(database, old, 5, "svc")
    database.sql(f"ALTER DATABASE {database} SET default_transaction_isolation = 'serializable'")

    assert findings(await check(target, "migrate"))["snapshot-isolation"].level == "warning"
    assert (await migrate(target)).tables["tasks"].changed == 5
