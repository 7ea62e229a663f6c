"""What expand leaves behind."""

import pytest
from a2a.server.models import Base

from a2a_db import api
from a2a_db.names import PLACEHOLDER_OWNER
from tests.schema.helpers import CHANGING, PUSH, assert_complete, describe, on_statement, owners, target
from tests.support import samples

EXACT = {"mysql": "utf8mb4_0900_bin", "mariadb": "utf8mb4_nopad_bin"}


async def test_the_schema_is_that_of_1x_but_for_the_documented_differences(database, other, ids):
    await api.expand(target(database))
    names = ["tasks", PUSH, "task_versions", "task_events"]
    async with other.engine().begin() as connection:
        await connection.run_sync(Base.metadata.create_all, [Base.metadata.tables[name] for name in names])
    ours, expected = await describe(database), await describe(other)

    for name in names:
        kind, nullable, default = ours[name]["columns"].pop("owner")
        their_kind, *rest = expected[name]["columns"].pop("owner")
        assert (their_kind.partition(" COLLATE")[0], *rest) == ("VARCHAR(255)", nullable, None)
        assert kind.startswith("VARCHAR(255)") and EXACT.get(database.engine_name, "") in kind
        assert (PLACEHOLDER_OWNER in (default or "")) == (name in ("tasks", PUSH))
    if database.engine_name in EXACT:
        expected["tasks"]["columns"]["last_updated"] = ("DATETIME(6)", True, None)
    assert {name: ours[name] for name in names} == expected


async def test_an_empty_database_gets_the_same_schema_and_a_notice(database, other, ids, old):
    await api.expand(target(database))
    result = await api.expand(target(other))
    assert await describe(other) == await describe(database)
    assert other.name in result.notices[0] and "created empty" in result.notices[0]
    store, task = old.store(other.url), samples.task()
    store.save(task)
    assert store.get(task["id"]) == task


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("absent", ["tasks", PUSH])
async def test_a_table_that_the_fleet_has_not_used_yet_is_created(database, old, absent):
    old.store(database.url).initialize(tasks=absent != "tasks", configs=absent != PUSH)
    result = await api.expand(target(database))
    assert f"had no table {absent}, so it was created" in result.notices[0]
    await assert_complete(target(database))


async def test_with_nothing_missing_it_only_reads(database, ids):
    await api.expand(target(database), legacy_owner="alice")
    seen = []
    engine = on_statement(database.engine(), seen.append)
    with database.open_transaction("UPDATE tasks SET kind = 'task'"):
        for owner in (None, "alice"):
            assert (await api.expand(api.Target(engine, deadline=0), legacy_owner=owner)).changes == []
    locking = (*CHANGING, "LOCK", "BEGIN IMMEDIATE", "BEGIN EXCLUSIVE", "SELECT GET_LOCK", "SELECT pg_try")
    assert seen and not [statement for statement in seen if statement.startswith(locking)]


async def test_a_new_legacy_owner_applies_to_later_inserts_only(database, ids, old):
    await api.expand(target(database))
    result = await api.expand(target(database), legacy_owner="")
    assert "anonymous" in result.notices[0] and "owners assign" in result.notices[1]
    await api.expand(target(database))
    old.store(database.url).save(samples.task(id="later"))
    assert owners(database) == {PLACEHOLDER_OWNER, ""}
    assert database.sql("SELECT id FROM tasks WHERE owner = ''") == [("later",)]


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize("row_format", ["DYNAMIC", "COMPACT", "COMPRESSED"])
async def test_owners_compare_exactly_and_times_keep_microseconds(database, ids, row_format):
    database.sql(f"ALTER TABLE tasks ROW_FORMAT={row_format}")
    await api.expand(target(database), legacy_owner="alice")
    await assert_complete(target(database))
    for caller, count in {"alice": 3, "Alice": 0, "álice": 0, "alice ": 0}.items():
        assert database.sql("SELECT COUNT(*) FROM tasks WHERE owner = :caller", caller=caller) == [(count,)]
    database.sql("UPDATE tasks SET last_updated = '2025-01-02 03:04:05.999999'")
    assert database.sql("SELECT last_updated FROM tasks")[0][0].microsecond == 999999


async def test_the_callers_engine_is_left_as_it_was(database, ids):
    settings = {
        "sqlite": "PRAGMA busy_timeout",
        "postgresql": "SELECT current_setting('lock_timeout'), current_setting('statement_timeout')",
    }.get(database.engine_name, "SELECT @@lock_wait_timeout, @@innodb_lock_wait_timeout, @@sql_mode, @@autocommit")
    engine = database.engine(pool_size=2, max_overflow=0)

    async def both_connections():
        async with engine.connect() as one, engine.connect() as two:
            return [((await c.exec_driver_sql(settings)).all(), await c.get_isolation_level()) for c in (one, two)]

    if database.engine_name == "postgresql":
        async with engine.connect() as one, engine.connect() as two:
            for connection in (one, two):
                await connection.exec_driver_sql("SET statement_timeout = '77s'")
                await connection.commit()
    before = await both_connections()
    await api.expand(api.Target(engine))
    assert engine.pool.checkedout() == 0
    assert await both_connections() == before
    for _ in range(2):
        async with engine.connect() as connection:
            await connection.exec_driver_sql("DELETE FROM tasks")
    assert database.sql("SELECT COUNT(*) FROM tasks") == [(3,)]
