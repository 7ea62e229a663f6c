"""Runs that overlap, and runs that die."""

import asyncio
from collections import Counter
from itertools import count

import pytest
from sqlalchemy import NullPool

from a2a_db import api
from a2a_db.declarations import head
from tests.schema.helpers import CHANGING, assert_complete, describe, on_statement, stamps, target, without_stamp
from tests.support.waiting import wait_until


class Killed(Exception):
    pass


async def killed(command, database, number):
    """Runs a command whose statements all fail from the `number`-th change on. Returns whether it got that far."""
    left = number

    def die(statement):
        nonlocal left
        left -= any(word in statement for word in CHANGING)
        if left <= 0:
            raise Killed

    try:
        await command(api.Target(on_statement(database.engine(poolclass=NullPool), die)))
    except Killed:
        return True
    return False


async def test_a_kill_before_any_change_and_a_second_run_give_the_same_schema(database, ids):
    place, plain = target(database), await describe(database)
    await api.expand(place)
    expanded = await describe(database)
    for number in count(1):
        going_down = await killed(api.downgrade, database, number)
        await api.downgrade(place)
        assert (await without_stamp(database), stamps(database)) == (plain, []), number
        database.sql("DROP TABLE a2a_alembic_version")
        going_up = await killed(api.expand, database, number)
        await api.expand(place)
        assert (await describe(database), stamps(database)) == (expanded, [head()]), number
        assert database.sql("SELECT tasks_table, phase FROM a2a_db_state") == [("tasks", "expanded")]
        if not (going_up or going_down):
            break
    assert number > 10


@pytest.mark.engines("mysql")
async def test_a_connection_that_is_lost_while_it_is_set_up_is_made_again(database, ids):
    seen = []

    def cut_once(statement):
        if not seen:
            seen.append(database.server.cut_connections(database))

    await api.expand(api.Target(on_statement(database.engine(), cut_once)))
    assert seen[0] > 0
    await assert_complete(target(database))


@pytest.mark.engines("postgresql")
async def test_kill_9_during_an_index_build(database, ids):
    with database.session() as blocker:
        blocker.sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
        blocker.sql("SELECT 1")
        process = database.spawn()
        wait_until(lambda: database.sql("SELECT 1 FROM pg_index WHERE NOT indisvalid"), "the build to start")
        process.kill()
        process.wait()
    await api.expand(target(database))
    await assert_complete(target(database))
    assert database.sql("SELECT 1 FROM pg_index WHERE NOT indisvalid") == []


async def test_eight_runs_at_once_make_and_report_each_change_once(database, ids):
    results = await asyncio.gather(*(api.expand(target(database)) for _ in range(8)))
    assert [result.revisions for result in results] == [[head()]] * 8
    assert set(Counter(change for result in results for change in result.changes).values()) == {1}
    await assert_complete(target(database))
    results = await asyncio.gather(*(api.downgrade(target(database)) for _ in range(4)))
    assert [result.revisions for result in results] == [[]] * 4


@pytest.mark.engines("postgresql", "mysql")
async def test_runs_that_were_kept_waiting_report_only_their_own_changes(database, ids):
    with database.open_transaction("SELECT * FROM tasks"):
        runs = asyncio.gather(*(api.expand(target(database)) for _ in range(2)))
        with pytest.raises(api.A2ADBError, match="Gave up"):
            await api.expand(target(database, deadline=0.2))
    assert set(Counter(change for result in await runs for change in result.changes).values()) == {1}


@pytest.mark.engines("sqlite")
def test_eight_processes_on_an_empty_database_all_exit_0(database):
    processes = [database.spawn() for _ in range(8)]
    errors = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, errors
    assert stamps(database) == [head()]
