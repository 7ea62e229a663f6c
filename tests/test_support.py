"""The harness's own non-trivial parts."""

import json
import math
import socket
import ssl
import subprocess
import sys

import pytest
from cryptography.fernet import Fernet
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from tests.support import samples, sdk
from tests.support.commands import CHECKOUT, run
from tests.support.driver import SdkError
from tests.support.waiting import wait_until

on_servers = pytest.mark.engines("postgresql", "mysql", "mariadb")


async def test_a_transaction_is_held_and_then_rolled_back(database):
    database.run_script("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1);")
    with database.open_transaction("UPDATE t SET n = :n", n=2) as held:
        assert held.sql("SELECT n FROM t") == [(2,)]
        assert database.sql("SELECT n FROM t") == [(1,)]
    assert database.sql("""SELECT n, '{"a":1} 5%' FROM t""") == [(1, '{"a":1} 5%')]
    with pytest.raises(RuntimeError, match="missing"):
        database.run_script("SELECT * FROM missing;")


def test_filled_rows_are_stored_as_0_3_stores_them(database, old):
    ids = samples.fill(database, 5, old=old, tasks_table="Filled")
    old.store(database.url).save_many(old.store(database.url, tasks_table="Filled").get_many(ids))
    filled = database.sql(f"SELECT * FROM {database.quote('Filled')} ORDER BY id")
    assert len(filled) == 5
    assert filled == database.sql("SELECT * FROM tasks ORDER BY id")


def test_samples_are_what_0_3_dumps_and_odd_values_survive_the_pipe(old):
    task = samples.task(metadata={"big": 10**30 + 1, "text": "\0\ud800", "nan": math.nan})
    assert json.dumps(old.validate_task(task)) == json.dumps(task)
    assert old.validate_config(samples.push_config()) == samples.push_config()
    with pytest.raises(SdkError, match="ValidationError"):
        old.validate_task({"id": "x"})


def test_traffic_reports_what_was_acknowledged(database, old):
    existing = samples.fill(database, 2, old=old)
    store = old.store(database.url, encryption_key=Fernet.generate_key())
    with store.traffic(clients=2, existing=existing, max_tasks=2) as traffic:
        wait_until(lambda: set(existing) < set(traffic.acknowledged))
    assert traffic.failures == []
    assert traffic.requests > 0
    assert store.get_many(traffic.acknowledged) == list(traffic.acknowledged.values())


@pytest.mark.engines("sqlite")
def test_traffic_notices_a_changed_task(database, old):
    store = old.store(database.url)
    with (
        pytest.raises(AssertionError, match="last acknowledged write"),
        store.traffic(1, 0.005, max_tasks=1) as traffic,
    ):
        database.sql("CREATE TRIGGER spoil AFTER UPDATE ON tasks BEGIN UPDATE tasks SET context_id = ''; END")
        traffic.advance()


@pytest.mark.engines("postgresql")
def test_traffic_records_waits_and_failed_requests(database, old):
    with old.store(database.url).traffic(pause=0.005) as traffic:
        with database.open_transaction("LOCK TABLE tasks"):
            wait_until(lambda: traffic.log[-1].ended is None and traffic.log[-1].wait > 0.3)
        database.sql("ALTER TABLE tasks RENAME TO gone")
        wait_until(lambda: traffic.failures)
    assert traffic.worst_wait > 0.3
    assert "does not exist" in traffic.failures[0]


@pytest.mark.engines("sqlite")
def test_the_1_x_driver_has_callers_and_both_formats(database, old, stock):
    old_store = old.store(database.url).initialize()
    sdk.sdk_cli(sdk.STOCK, database.url).check()
    store = stock.store(database.url, compat=True, user="alice")
    with store.traffic() as traffic:
        pass
    assert traffic.failures == []
    assert store.list()["totalSize"] == len(traffic.acknowledged) > 0
    assert store.list(user="bob")["tasks"] == []
    assert all(old_store.get_many(traffic.acknowledged))
    for _ in range(2):
        stock.store(database.url, tasks_table="native").save({"id": "a", "contextId": "b"})
    assert database.sql("SELECT owner, protocol_version FROM native") == [("", "1.0")]


@on_servers
def test_connections_are_cut_and_commits_survive_a_crash(database):
    database.run_script("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1);")
    with database.open_transaction("UPDATE t SET n = 2") as held:
        database.server.cut_connections(database)
        with pytest.raises(DBAPIError):
            held.sql("SELECT 1")
    database.server.restart(crash=True)
    assert database.sql("SELECT n FROM t") == [(1,)]


@on_servers
async def test_a_user_connects_over_verified_tls_with_only_its_grants(database):
    database.sql("CREATE TABLE t (n INTEGER)")
    user = database.server.create_user(database, "GRANT SELECT ON t TO {user}")
    context = ssl.create_default_context(cafile=database.server.ca_file)
    async with database.through(user.url).engine(connect_args={"ssl": context}).connect() as connection:
        assert await connection.scalar(text("SELECT count(*) FROM t")) == 0
        with pytest.raises(DBAPIError, match="denied"):
            await connection.execute(text("DELETE FROM t"))


@on_servers
def test_a_replica_pauses_and_catches_up(database):
    database.run_script("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1);")
    with database.server.replica() as replica, replica.session(database) as copy:
        replica.pause()
        database.sql("UPDATE t SET n = 2")
        assert copy.sql("SELECT n FROM t") == [(1,)]
        replica.resume()
        wait_until(lambda: copy.sql("SELECT n FROM t") == [(2,)])


@pytest.mark.engines("postgresql")
async def test_pgbouncer_shares_one_backend_between_clients(database):
    with database.server.pgbouncer(database, default_pool_size=1) as url:
        client = database.through(url).engine(isolation_level="AUTOCOMMIT")
        async with client.connect() as first, client.connect() as second:
            raw = [(await each.get_raw_connection()).driver_connection for each in (first, second)]
            await raw[0].execute("CREATE TEMPORARY TABLE leaked AS SELECT 1")
            assert await raw[1].execute("SELECT * FROM leaked") == "SELECT 1"


@pytest.mark.engines("postgresql")
def test_a_server_dies_with_the_process_that_started_it(server):
    script = f"from tests.support.servers import *\nwith {type(server).__name__}() as s: print(s.port); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], cwd=CHECKOUT, **pipes) as owner:
        port = int(owner.stdout.readline())
        owner.kill()

    def refused():
        with socket.socket() as probe:
            return probe.connect_ex((server.host, port))

    assert wait_until(refused)


def nested_run(engine, **env):
    test = f"{__file__}::test_a_transaction_is_held_and_then_rolled_back[{engine}]"
    return run(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test, env=env, cwd=CHECKOUT)


@pytest.mark.engines("postgresql")
def test_a_nested_run_uses_the_server_of_its_parent(server):
    logged = (server.folder / "server.log").stat().st_size
    assert "1 passed" in nested_run("postgresql").stdout
    assert b'"missing" does not exist' in (server.folder / "server.log").read_bytes()[logged:]


@pytest.mark.parametrize(("ci", "code", "line"), [("", 0, "SKIPPED 1 test(s): mysql"), ("true", 1, "no skip")])
def test_a_missing_server_is_named_and_fails_ci(tmp_path, ci, code, line):
    result = nested_run("mysql", CI=ci, A2A_DB_TEST_MYSQL_BIN=str(tmp_path), A2A_DB_TEST_SERVERS="{}")
    assert result.code == code
    assert line in result.stdout
