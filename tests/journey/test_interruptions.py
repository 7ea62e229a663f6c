"""Runs that are killed, stopped or cut off."""

import os
import signal

import pytest

from a2a_db import api
from tests.journey.steps import contract, expanded, labels, migrate
from tests.support.waiting import wait_until


def group_is_gone(process):
    try:
        os.killpg(process.pid, 0)
    except ProcessLookupError:
        return True
    return False


@pytest.mark.engines("sqlite", "postgresql", "mysql")
async def test_after_kill_9_finished_work_is_not_written_again(database, target, old):
    await expanded(database, old, 600, "svc", messages=0)
    process = database.spawn("migrate", "--max-rate", 20)
    wait_until(lambda: "0.3" in labels(database))
    process.kill()
    process.wait()
    [job] = (await api.status(target)).unfinished
    assert 0 < job.done_rows < job.planned_rows == 600

    assert (await migrate(target)).tables["tasks"].changed == 600
    assert labels(database) == {"0.3": 600}


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
async def test_a_signal_stops_the_run_and_its_helper(database, target, old, number):
    await expanded(database, old, 3000, messages=0)
    ours = (
        "SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'a2a-db:%' AND datname = current_database()"
        " AND query NOT LIKE '%pg_terminate_backend%'"
    )
    options = ("--yes", "--quiet-period", 0, "--workers", 2, "--max-rate", 40)
    process = database.spawn("contract", *options, start_new_session=True)
    wait_until(lambda: len(database.sql(ours)) == 2 and "1.0" in labels(database))

    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if number is signal.SIGINT else os.kill)(process.pid, number)
    _, errors = process.communicate()

    if number is not signal.SIGKILL:
        assert (process.returncode, "Traceback" in errors, "run the same command again" in errors) == (1, False, True)
        assert group_is_gone(process)
    wait_until(lambda: not database.sql(ours))
    assert (await contract(target, workers=1)).tables["tasks"].changed == 3000
    assert labels(database) == {"1.0": 3000}


async def survive(database, old, batches, fault):
    await expanded(database, old, 300, messages=0)
    batches.meanwhile = lambda ids: len(batches) == 2 and fault()

    assert (await contract(api.Target(database.url))).tables["tasks"].changed == 300
    assert sum(map(len, batches)) <= 300 + len(batches[1])
    assert labels(database) == {"1.0": 300}


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_a_cut_connection_costs_at_most_one_batch(database, server, old, batches):
    await survive(database, old, batches, lambda: server.cut_connections(database))


@pytest.mark.engines("postgresql", "mariadb")
async def test_a_server_crash_costs_at_most_one_batch(server, old, batches):
    with type(server)() as own, own.database() as database:
        await survive(database, old, batches, lambda: own.restart(crash=True))
