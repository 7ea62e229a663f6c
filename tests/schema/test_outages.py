"""A command that freezes or loses its network holds nobody up, ends at its deadline, and can be taken over from."""

import asyncio
import logging
import re
import time
from types import SimpleNamespace

import pytest
from sqlalchemy import make_url

from a2a_db import api
from a2a_db.db.connecting import connect
from tests.schema.helpers import LONGEST_WAIT, SERVERS, assert_complete, on_statement, target, until
from tests.support.servers.proxy import Proxy

TOUCH = "UPDATE tasks SET kind = 'task'"
LARGE = {"postgresql": "generate_series(1, 64)", "mysql": "information_schema.collations"}

pytestmark = pytest.mark.engines(*SERVERS)


async def live_wait(database):
    started = time.monotonic()
    await asyncio.to_thread(database.sql, TOUCH)
    return time.monotonic() - started


@pytest.mark.parametrize("then", ["idle", "parsed", "sending"])
async def test_rows_are_freed_wherever_the_client_stops(database, ids, then):
    """It stops between statements, within one, or before a result that is too large for the network's buffers."""
    marker = {"idle": "SELECT 'stop'", "parsed": "SELECT 'stop'", "sending": "'stop'"}[then]
    many = LARGE.get(database.engine_name, LARGE["mysql"])

    async def work(session):
        await session.raw(TOUCH)
        if then == "idle":
            proxy.silence()
        elif then == "parsed":
            proxy.silence_after(lambda data: marker.encode() in data)
        else:
            proxy.silence_after(lambda data: b"stop" in data and (b"SELECT" not in data or many != LARGE["postgresql"]))
            await session.rows(f"SELECT REPEAT(:word, 250000) FROM {many} LIMIT 64", word="stop")
        await session.raw(marker)

    async def write():
        async with connect(api.Target(proxy.url(database), deadline=60)) as place:
            await place.write(work)

    with Proxy(database.server) as proxy:
        running = asyncio.ensure_future(write())
        await until(proxy.went_silent.is_set, running)
        try:
            assert await live_wait(database) < LONGEST_WAIT
        finally:
            running.cancel()
    await asyncio.wait([running])


async def test_expand_goes_silent_with_the_table_in_hand(database, ids, caplog):
    caplog.set_level(logging.INFO, "a2a_db")
    with Proxy(database.server) as proxy:
        proxy.silence_after(lambda data: b"ADD COLUMN" in data)
        first = asyncio.ensure_future(api.expand(api.Target(proxy.url(database), deadline=3)))
        await until(proxy.went_silent.is_set, first)
        second = asyncio.ensure_future(api.expand(target(database)))

        assert await live_wait(database) < LONGEST_WAIT
        with pytest.raises(api.A2ADBError, match=r"Gave up after 3 s without .*: it does not answer"):
            await asyncio.wait_for(first, 30)
        await asyncio.wait_for(second, 30)

    assert re.search(rf"another run of a2a-db \((pid|connection) \d+ of {database.server.operator} from ", caplog.text)
    await assert_complete(target(database))


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_slow_statement_is_not_silence(database):
    sleep = "SELECT pg_sleep(4)" if database.engine_name == "postgresql" else "SELECT SLEEP(4)"
    async with connect(target(database, deadline=1)) as place:
        assert await place.attempt(lambda session: session.raw(sleep))


@pytest.mark.engines("mariadb")
async def test_work_that_is_too_slow_for_its_lease_gets_a_longer_one(database, ids):
    async def work(session):
        await session.raw("UPDATE tasks SET kind = 'slow'")
        await asyncio.sleep(1.4)

    async with connect(target(database)) as place:
        await place.write(work)
    assert database.sql("SELECT DISTINCT kind FROM tasks") == [("slow",)]


@pytest.mark.engines("postgresql")
async def test_a_run_that_has_lost_its_turn_changes_nothing_on_its_old_plan(database, ids):
    seen = []

    def lose_turn(statement):
        if "ADD COLUMN" in statement:
            seen.append(database.sql("SELECT 1 FROM pg_attribute WHERE attname = 'protocol_version'"))
            if len(seen) == 1:
                database.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'")

    await api.expand(api.Target(on_statement(database.engine(), lose_turn)))
    assert seen[:2] == [[], []]
    await assert_complete(target(database))


@pytest.mark.engines("postgresql")
async def test_an_index_build_behind_a_pooler_goes_silent(database, ids, caplog):
    caplog.set_level(logging.INFO, "a2a_db")
    with database.server.pgbouncer(database) as url, database.session() as blocker:
        pooler = SimpleNamespace(engine_name="postgresql", port=make_url(url).port)
        pooler.url, pooler.operator = database.server.url, database.server.operator
        blocker.sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
        blocker.sql("SELECT 1")
        with Proxy(pooler) as proxy:
            first = asyncio.ensure_future(api.expand(api.Target(proxy.url(database), deadline=5)))
            await until(lambda: database.sql("SELECT 1 FROM pg_index WHERE NOT indisvalid"), first)
            proxy.silence()
            second = asyncio.ensure_future(api.expand(api.Target(url)))
            await until(lambda: "Taking over from an index build (pid " in caplog.text, second)
            blocker.sql("COMMIT")
            with pytest.raises(api.A2ADBError, match="does not answer"):
                await asyncio.wait_for(first, 30)
            await asyncio.wait_for(second, 30)
    await assert_complete(target(database))
