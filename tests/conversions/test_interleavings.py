"""Another writer or a command changes a row's format between a save's read and its write."""

import itertools
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
from a2a.types.a2a_pb2 import TaskState
from sqlalchemy import event
from sqlalchemy.util import await_only

from a2a_db import api
from tests.conversions import agents
from tests.conversions.agents import ALICE, IN_PROCESS, NO_WAIT, formats, new_config, new_task

WRITERS = {"0.3": agents.with_functions, "1.0": agents.with_readers}


@contextmanager
def just_before_its_write(agent, table, interruption):
    waiting = [interruption]

    def interrupt(connection, cursor, statement, *_):
        if waiting and statement.startswith((f"UPDATE {table} ", f"INSERT INTO {table} ")):
            await_only(waiting.pop()())

    engine = agent.tasks.engine.sync_engine
    event.listen(engine, "before_cursor_execute", interrupt)
    yield
    event.remove(engine, "before_cursor_execute", interrupt)
    assert not waiting


def completed():
    """Only the status differs, so the SDK by itself would write no other column."""
    task = new_task()
    task.status.state = TaskState.TASK_STATE_COMPLETED
    return task


async def test_two_writers(expanded):
    slow = {label: make(expanded.engine()) for label, make in WRITERS.items()}
    fast = {label: make(expanded.engine()) for label, make in WRITERS.items()}
    slow["rolling"], fast["rolling"] = agents.rolling(expanded.engine()), agents.rolling(expanded.engine())
    for stored, first, second in itertools.product(WRITERS, slow, fast):
        label = "1.0" if first == "1.0" else "0.3"
        await fast[stored].tasks.save(new_task(), ALICE)
        with just_before_its_write(
            slow[first], "tasks", lambda s=fast[second]: s.tasks.save(new_task(text="2"), ALICE)
        ):
            await slow[first].tasks.save(completed(), ALICE)
        assert formats(expanded) == {label}, (stored, first, second)
        assert await fast[second].tasks.get("task", ALICE) == completed()

        await fast[stored].configs.set_info("task", new_config(), ALICE)
        with just_before_its_write(
            slow[first],
            "push_notification_configs",
            lambda s=fast[second]: s.configs.set_info("task", new_config(url="2"), ALICE),
        ):
            await slow[first].configs.set_info("task", new_config(url="1"), ALICE)
        [(found, data)] = expanded.sql("SELECT protocol_version, config_data FROM push_notification_configs")
        assert (found, b"schemes" in data) == (label, label == "0.3")


@pytest.mark.parametrize("label", WRITERS)
async def test_a_writer_and_a_command(expanded, label):
    target, agent = api.Target(expanded.url), WRITERS[label](expanded.engine())

    async def migrate():
        await api.migrate(target, IN_PROCESS)

    async def contract():
        # The paused save may keep it from its last step, the insert guard.
        with suppress(api.A2ADBError):
            await api.contract(replace(target, deadline=0), IN_PROCESS, NO_WAIT)
        assert formats(expanded) == {"1.0"}

    async def rollback():
        await api.rollback(target, IN_PROCESS, NO_WAIT)
        assert formats(expanded) == {"0.3"}

    for command, stored in ((migrate, "1.0"), (rollback, "1.0"), (contract, "0.3")):
        await WRITERS[stored](expanded.engine()).tasks.save(new_task(), ALICE)
        if command is migrate:
            # A mixed row, which migrate rewrites as 0.3.
            expanded.sql("""UPDATE tasks SET status = '{"state": "working", "timestamp": "2025-07-02"}'""")
        with just_before_its_write(agent, "tasks", command):
            await agent.tasks.save(completed(), ALICE)
        assert formats(expanded) == {label}, command.__name__
        assert await agent.tasks.get("task", ALICE) == completed()
