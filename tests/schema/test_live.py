"""Expanding and downgrading beside a 0.3 fleet."""

import asyncio
import re

import pytest

from a2a_db import api
from a2a_db.db.mysql import ddl as mysql_ddl
from tests.schema.helpers import SERVERS, assert_complete, on_statement, target, until
from tests.support import samples


def assert_unharmed(database, store, traffic):
    # MySQL cannot ask for a lock without waiting, and a save that meets a waiting ALTER is its deadlock victim.
    tolerated = ("Deadlock found",) if database.engine_name == "mysql" else ()
    assert [failure for failure in traffic.failures if not any(text in failure for text in tolerated)] == []
    assert traffic.requests and store.get_many(traffic.acknowledged) == list(traffic.acknowledged.values())


async def test_a_live_03_store_notices_nothing(database, old):
    # Enough rows for MySQL and MariaDB to build the index online.
    ids = samples.fill(database, 2500, old=old, messages=1)
    store = old.store(database.url)
    with store.traffic(2, 0.05, existing=ids) as traffic:
        await api.expand(target(database, queue_for_locks=False))
        await assert_complete(target(database))
        await api.downgrade(target(database, queue_for_locks=False))
    assert_unharmed(database, store, traffic)


@pytest.mark.engines(*SERVERS)
async def test_traffic_flows_while_an_open_transaction_keeps_expand_out(database, ids, old):
    store = old.store(database.url)
    own_id = "SELECT pg_backend_pid()" if database.engine_name == "postgresql" else "SELECT CONNECTION_ID()"
    with (
        database.open_transaction("SELECT * FROM tasks") as blocker,
        store.traffic(1, 0.05) as traffic,
        pytest.raises(api.A2ADBError, match="Gave up after 2 s: tasks is held by") as raised,
    ):
        [(number,)] = blocker.sql(own_id)
        await api.expand(target(database, deadline=2))
    assert re.search(rf"\b{number} of {database.server.user}", str(raised.value))
    assert traffic.failures == []
    assert_unharmed(database, store, traffic)


async def test_expand_goes_on_when_the_transaction_ends(database, ids):
    seen = []
    engine = on_statement(database.engine(), seen.append)
    asking = ("BEGIN EXCLUSIVE", "ALTER TABLE", "LOCK TABLES")
    with database.open_transaction("SELECT * FROM tasks"):
        running = asyncio.ensure_future(api.expand(api.Target(engine)))
        await until(lambda: sum(any(word in sql for word in asking) for sql in seen) > 2, running)
    assert "Add owner, last_updated, protocol_version to tasks" in (await running).changes
    await assert_complete(target(database))


@pytest.mark.engines("sqlite")
async def test_a_locked_file_is_reported_at_the_deadline(database, ids):
    with database.open_transaction("SELECT * FROM tasks"), pytest.raises(api.A2ADBError, match=r"Gave up.+locked"):
        await api.expand(target(database, deadline=0.2))


@pytest.mark.engines("postgresql")
async def test_an_index_build_names_the_snapshot_that_it_waits_for_and_is_repaired(database, ids):
    invalid = "SELECT count(*) FROM pg_index WHERE NOT indisvalid"
    with database.session() as blocker:
        blocker.sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
        [(pid,)] = blocker.sql("SELECT pg_backend_pid()")
        with pytest.raises(api.A2ADBError, match=f"index build waits for the transaction of pid {pid}"):
            await api.expand(target(database, deadline=0.5))
    assert database.sql(invalid) == [(1,)]
    assert "a valid index on tasks (owner, last_updated)" in (await api.current(target(database))).missing
    assert "Build index idx_tasks_owner_last_updated" in (await api.expand(target(database))).changes
    assert database.sql(invalid) == [(0,)]


@pytest.mark.engines("mysql")
async def test_a_role_that_must_wait_in_line_is_warned(database, ids):
    user = database.server.create_user(database, "GRANT ALL ON {database}.* TO {user}")

    async def codes():
        return {finding.code for finding in (await api.check(api.Target(user.url))).findings}

    assert "lock-queue" in await codes()
    database.sql(f"GRANT SELECT ON performance_schema.metadata_locks TO {user.name}")
    assert "lock-queue" not in await codes()


@pytest.mark.engines("mysql")
async def test_a_table_of_middling_size_is_indexed_under_its_lock(database, old, monkeypatch):
    """The end of an online build would ask for the lock at a moment of its own."""
    monkeypatch.setattr(mysql_ddl, "_QUICK_SCAN", 60)
    samples.fill(database, 2500, old=old, messages=0)
    seen = []
    await api.expand(api.Target(on_statement(database.engine(), seen.append)))
    await api.downgrade(api.Target(on_statement(database.engine(), seen.append)))
    changes = [sql for sql in seen if "ALTER TABLE" in sql]
    assert changes and all("LOCK TABLES" in sql and "UNLOCK TABLES" in sql for sql in changes)
