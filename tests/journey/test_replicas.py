"""Runs that a replica holds back, and followers that must not."""

import asyncio
import logging
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from a2a_db import api
from tests.journey.steps import contract, expanded, labels, migrate, until
from tests.support.waiting import wait_until

ROWS = 250


@pytest.fixture
async def primary(server, old, caplog):
    caplog.set_level(logging.INFO, "a2a_db")
    with type(server)() as own, own.database() as database:
        await expanded(database, old, ROWS, "svc", messages=0)
        yield database


def throttled(database, deadline=120, **options):
    database.sql("UPDATE tasks SET protocol_version = NULL, last_updated = NULL")
    return migrate(api.Target(database.url, deadline=deadline), max_replica_lag=0.2, max_rate=100, **options)


async def held_back(database, caplog, batches, stop, resume, **options):
    """The replica stops during the first batch, and the run must then wait for it."""
    batches.clear()
    batches.meanwhile = lambda ids: len(batches) == 1 and stop()
    run = asyncio.ensure_future(throttled(database, **options))
    try:
        await until(lambda: batches or run.done())
        caplog.clear()
        await until(lambda: "Paused" in caplog.text or run.done())
        assert not run.done(), run.result()
        assert None in labels(database)
    finally:
        resume()
    await run
    assert labels(database) == {"0.3": ROWS}


@contextmanager
def receiver_of(standby):
    """Functions that freeze and thaw it. The standby then has applied all that it has received."""
    [(pid,)] = wait_until(lambda: standby.sql("SELECT pid FROM pg_stat_wal_receiver WHERE status = 'streaming'"))
    try:
        yield lambda: os.kill(pid, signal.SIGSTOP), lambda: os.kill(pid, signal.SIGCONT)
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.mark.engines("postgresql")
async def test_a_standby_that_stalls_pauses_the_run(primary, caplog, batches):
    with primary.server.replica() as standby, receiver_of(standby) as (freeze, thaw):
        await held_back(primary, caplog, batches, standby.pause, standby.resume)
        await held_back(primary, caplog, batches, freeze, thaw, replica_urls=[standby.url(primary)])
        freeze()
        with pytest.raises(api.A2ADBError, match=r"the replica \w.* is not replicating"):
            await throttled(primary, deadline=1)
        assert labels(primary) == {None: ROWS}


@pytest.mark.engines("postgresql")
async def test_an_archiver_is_no_replica(primary, tmp_path):
    server = primary.server
    command = [server._tool("pg_receivewal"), "-D", tmp_path, "-d", server._client_url(primary)]
    with subprocess.Popen(command) as archiver:
        try:
            wait_until(lambda: server.sql("SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'"))
            with pytest.raises(api.NotSafeError, match="no replica is connected"):
                await throttled(primary)
            with server.replica():
                wait_until(lambda: server.sql("SELECT 1 FROM pg_stat_replication WHERE replay_lsn IS NOT NULL"))
                await migrate(api.Target(primary.url), max_replica_lag=1)
        finally:
            archiver.kill()
    assert labels(primary) == {"0.3": ROWS}


@pytest.mark.engines("mysql")
async def test_a_lagging_replica_pauses_the_run(primary, caplog, batches):
    with primary.server.replica() as replica:
        await held_back(primary, caplog, batches, replica.pause, replica.resume, replica_urls=[replica.url(primary)])


@pytest.mark.engines("mariadb")
async def test_a_named_connection_counts(primary, caplog, batches):
    server = primary.server
    with server.replica() as replica:
        [(file, position, *_)] = server.sql("SHOW MASTER STATUS")
        follow = server._follow.format(server).replace("MASTER TO", "MASTER 'named' TO")
        replica.sql("STOP REPLICA")
        replica.sql("RESET REPLICA ALL")
        replica.sql(f"{follow}, MASTER_LOG_FILE='{file}', MASTER_LOG_POS={position}")
        stop, start = (lambda verb=verb: replica.sql(f"{verb} REPLICA 'named'") for verb in ("STOP", "START"))
        start()
        await held_back(primary, caplog, batches, stop, start, replica_urls=[replica.url(primary)])


@pytest.mark.engines("postgresql", "mysql")
async def test_options_that_cannot_work_are_refused_before_the_first_write(database, target, old):
    await expanded(database, old, 1)
    with pytest.raises(api.UsageError, match="not a replica"):
        await contract(target, max_replica_lag=1, replica_urls=[database.url])
    with pytest.raises(api.A2ADBError, match="--replica-url"):
        await contract(target, max_replica_lag=1)
    assert (await api.status(target)).phase == "expanded"
