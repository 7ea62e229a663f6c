"""Servers and tables as people configure them: the right data, or a refusal before the first write."""

import asyncio
import re
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event

from a2a_db import api
from a2a_db.checks import schema_changes
from tests.schema.helpers import (
    MYSQLS,
    PUSH,
    SERVERS,
    assert_complete,
    assert_refused,
    describe,
    journey,
    on_statement,
    target,
    until,
)
from tests.support import samples
from tests.support.servers.postgresql import NewPostgreSQL, PostgreSQL
from tests.support.waiting import wait_until

AWKWARD = samples.task("back\\slash 'and' \"quotes\"", metadata={"path": "C:\\new\\'", "empty": ""})


@pytest.mark.engines(*MYSQLS)
async def test_the_servers_defaults_for_a_session_change_nothing(database, ids, old):
    store, server = old.store(database.url), database.server
    store.save(AWKWARD)
    before = store.get_many([*ids, AWKWARD["id"]])
    user = server.create_user(
        database, "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, LOCK TABLES ON {database}.* TO {user}"
    )
    settings = {
        "autocommit": "0",
        "sql_mode": "'ANSI,NO_BACKSLASH_ESCAPES,TRADITIONAL'",
        "sql_safe_updates": "1",
        "sql_select_limit": "1",
        "completion_type": "1",
    }
    with database.session() as admin:
        admin.sql("SET " + ", ".join(f"@{name} = @@GLOBAL.{name}" for name in settings))
        try:
            admin.sql("SET " + ", ".join(f"GLOBAL {name} = {value}" for name, value in settings.items()))
            assert "privileges" not in {finding.code for finding in (await api.check(api.Target(user.url))).findings}
            async for step in journey(api.Target(user.url)):
                if step == "contract":
                    assert admin.sql("SELECT DISTINCT protocol_version FROM tasks") == [("1.0",)]
        finally:
            admin.sql("SET " + ", ".join(f"GLOBAL {name} = @{name}" for name in settings))
    assert store.get_many([*ids, AWKWARD["id"]]) == before


@pytest.mark.engines("mariadb")
async def test_a_statement_based_binary_log(database, ids):
    database.server.sql("SET GLOBAL binlog_format = 'STATEMENT'")
    try:
        await assert_refused(target(database), api.expand, "unfit-setting")
    finally:
        database.server.sql("SET GLOBAL binlog_format = 'MIXED'")
    await api.expand(target(database))


@pytest.mark.engines("sqlite")
async def test_a_file_in_utf16(database, old):
    with closing(sqlite3.connect(database.server.path(database))) as file:
        file.executescript("PRAGMA encoding = 'UTF-16'; CREATE TABLE mine (id)")
    samples.fill(database, 2, old=old)
    assert "UTF-16" in (await assert_refused(target(database), api.expand, "unfit-setting")).message


@pytest.mark.engines(*MYSQLS)
async def test_myisam(database, ids):
    database.sql("ALTER TABLE tasks ENGINE=MyISAM")
    finding = await assert_refused(target(database), api.expand, "unfit-table")
    database.sql(re.search("ALTER .*?;", finding.remedy)[0])
    await api.expand(target(database))


@pytest.mark.engines("postgresql")
async def test_uuid_ids(database, ids):
    await api.expand(target(database))
    database.sql("ALTER TABLE tasks ALTER id TYPE uuid USING gen_random_uuid()")
    assert "uuid" in (await assert_refused(target(database), api.migrate, "unfit-table")).message


@pytest.mark.engines(*MYSQLS)
@pytest.mark.parametrize("index", ["INDEX", "FULLTEXT"])
async def test_an_index_that_rules_out_online_changes(database, ids, index):
    database.sql("ALTER TABLE tasks ADD mine VARCHAR(40) AS (UPPER(kind)) VIRTUAL")
    database.sql(f"ALTER TABLE tasks ADD {index} by_mine ({'mine' if index == 'INDEX' else 'kind'})")
    if (database.engine_name, index) != ("mysql", "INDEX"):
        await assert_refused(target(database), api.expand, "no-online-change")
        database.sql("ALTER TABLE tasks DROP INDEX by_mine")
    await api.expand(target(database))
    await assert_complete(target(database))
    await api.downgrade(target(database))


@pytest.mark.engines("mysql")
async def test_a_table_that_has_used_up_its_instant_changes(database, ids):
    with database.session() as session:
        for number in range(64):
            session.sql(f"ALTER TABLE {PUSH} {'DROP mine' if number % 2 else 'ADD mine INT'}, ALGORITHM=INSTANT")
    await api.expand(target(database))
    await assert_complete(target(database))


@pytest.mark.parametrize("query", ["t.id, t.owner FROM tasks t", "seq FROM task_events", "phase FROM a2a_db_state"])
async def test_a_view_on_what_downgrade_would_drop(database, ids, query):
    await api.expand(target(database))
    database.sql("CREATE VIEW harmless AS SELECT id, 'owner' AS word FROM tasks")
    database.sql(f"CREATE VIEW report AS SELECT {query}")
    expanded = await describe(database)

    finding = await assert_refused(target(database), api.downgrade, "dependent-objects")

    assert finding.message.endswith(": view report.")
    assert await describe(database) == expanded
    database.sql("DROP VIEW report")
    await api.downgrade(target(database))
    assert len(database.sql("SELECT * FROM harmless")) == len(ids)


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_standby_is_refused_but_may_be_looked_at(database, ids):
    await api.expand(target(database))
    with database.server.replica() as standby:
        place = api.Target(standby.url(database), deadline=0)
        await assert_refused(place, api.migrate, "read-only")
        await assert_refused(place, api.downgrade, "read-only")
        assert (await api.expand(place)).changes == []
        assert (await api.migrate(place, api.BatchOptions(dry_run=True))).dry_run


@pytest.mark.engines(*SERVERS)
@pytest.mark.parametrize("begins_at", ["SELECT", "CREATE TABLE"])
async def test_a_read_only_spell_is_waited_out(database, ids, begins_at):
    server, seen = database.server, []
    spell = server.read_only()

    def begin_spell(statement):
        if seen or begins_at in statement:
            seen.append(statement if seen else spell.__enter__())

    engine = on_statement(database.through(server.url(database, user=server.operator)).engine(), begin_spell)
    refused = []
    event.listen(engine.sync_engine, "handle_error", lambda context: refused.append(context.statement))
    running = asyncio.ensure_future(api.expand(api.Target(engine)))
    try:
        # Before its first write it asks whether the server is read-only. After that it is told so.
        asked = (lambda: [s for s in seen[1:] if "read_only" in s]) if begins_at == "SELECT" else lambda: refused
        await until(lambda: len(asked()) > 1, running)
    finally:
        spell.__exit__(None, None, None)
    await running
    await assert_complete(target(database))


@pytest.mark.engines("postgresql")
async def test_a_statement_timeout_behind_pgbouncer(database, ids, monkeypatch):
    database.sql(f"ALTER DATABASE {database} SET statement_timeout = '5s'")
    with database.server.pgbouncer(database) as url:
        with monkeypatch.context() as slow:
            database.sql("ANALYZE")
            slow.setattr(schema_changes, "_INDEXED_PER_SECOND", 1)
            await assert_refused(api.Target(url), api.expand, "build-timeout")
        assert [step async for step in journey(api.Target(url))]


async def test_timeouts_shorter_than_the_index_build(old):
    with NewPostgreSQL() as server, server.database() as database:
        samples.fill(database, 3, old=old)
        with database.session() as blocker:
            for name in ("statement_timeout", "transaction_timeout", "lock_timeout"):
                blocker.sql(f"ALTER DATABASE {database} SET {name} = '1s'")
            blocker.sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
            blocker.sql("SELECT 1")
            running = asyncio.ensure_future(api.expand(target(database)))
            old_build = "SELECT 1 FROM pg_stat_activity WHERE query ~ '^CREATE INDEX' AND now() > query_start + '2s'"
            await until(lambda: server.sql(old_build), running)
        await running
        await assert_complete(target(database))


async def test_logical_replication_goes_on_in_the_order_that_is_named(old):
    with (
        PostgreSQL(settings={"wal_level": "logical"}) as server,
        server.database() as publisher,
        server.database() as subscriber,
    ):
        for database in (publisher, subscriber):
            old.store(database.url).initialize()
        publisher.sql("CREATE PUBLICATION feed FOR ALL TABLES")
        # A subscription on the same server cannot make its own slot.
        publisher.sql("SELECT pg_create_logical_replication_slot('copy', 'pgoutput')")
        source = publisher.url.replace("+asyncpg", "")
        subscriber.sql(f"CREATE SUBSCRIPTION copy CONNECTION '{source}' PUBLICATION feed WITH (create_slot = false)")

        def assert_replicates(name):
            old.store(publisher.url).save(task := samples.task(name))
            wait_until(lambda: subscriber.sql("SELECT 1 FROM tasks WHERE id = :id", id=task["id"]), "replication")

        try:
            await assert_refused(target(publisher), api.expand, "logical-replication")
            await api.expand(target(subscriber))
            await api.expand(target(publisher, replication_ready=True))
            assert_replicates("expanded")
            await assert_refused(target(subscriber), api.downgrade, "logical-replication")
            await api.downgrade(target(publisher))
            assert_replicates("half way")
            await api.downgrade(target(subscriber, replication_ready=True))
            assert_replicates("downgraded")
        finally:
            subscriber.sql("DROP SUBSCRIPTION copy")


@pytest.mark.engines("mariadb")
async def test_system_versioning(database, old):
    ids = samples.fill(database, 2100, old=old, messages=0)
    database.sql("ALTER TABLE tasks ADD SYSTEM VERSIONING")
    before = old.store(database.url).get_many(ids[:20])
    async for step in journey(target(database)):
        if step == "contract":
            assert database.sql("SELECT DISTINCT protocol_version FROM tasks") == [("1.0",)]
    assert old.store(database.url).get_many(ids[:20]) == before
