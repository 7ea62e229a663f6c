"""A turn or a cancel on 1.x loses nothing that is stored."""

import json

import pytest
from a2a.types.a2a_pb2 import Message, TaskState

from tests.conversions import agents
from tests.conversions.agents import ALICE, new_task
from tests.support import samples

ID, NEXT_ID = 1234567890123456789, 1234567890123456790
NUMBERS = {"order": ID, "price": 2.0, "count": 2, "ids": [NEXT_ID, ID], "flag": True}


@pytest.fixture(params=[agents.with_functions, agents.with_readers, agents.installed, agents.traced])
def make_agent(request):
    return request.param


def stored(database, column):
    [(text,)] = database.sql(f"SELECT {column} FROM tasks")
    return json.loads(text)


def spelled(value):
    return json.dumps(value, sort_keys=True)


def old_task():
    part = {"kind": "data", "data": NUMBERS, "metadata": {"of": ID}}
    wrapped = {"kind": "data", "data": {"value": ID}, "metadata": {"data_part_compat": True}}
    message = {"kind": "message", "messageId": "first", "role": "user", "parts": [part, wrapped], "metadata": NUMBERS}
    status = {"state": "input-required", "message": message | {"messageId": "question"}}
    artifacts = [{"artifactId": "a", "parts": [part]}]
    return samples.task(id="task", status=status, history=[message], artifacts=artifacts, metadata=NUMBERS)


async def test_a_turn_keeps_the_numbers_that_it_did_not_touch(expanded, old, make_agent):
    old.store(expanded.url).save(old_task())
    # The second turn is saved by an instance that has never read the task.
    agent = make_agent(expanded.engine())
    for saver in (agent, make_agent(expanded.engine())):
        task = await agent.tasks.get("task", ALICE)
        task.history.append(task.status.message)
        task.status.message.CopyFrom(Message(message_id=f"turn {len(task.history)}", role="ROLE_AGENT"))
        task.artifacts[0].parts.add(text="chunk")
        task.metadata["flag"] = 1
        task.metadata["new"] = float(ID)
        await saver.tasks.save(task, ALICE)

    for message in stored(expanded, "history")[:2]:
        part, wrapped = message["parts"]
        assert spelled([message["metadata"], part["data"], part["metadata"]]) == spelled([NUMBERS, NUMBERS, {"of": ID}])
        assert wrapped["data"] in (ID, {"value": ID})
    assert spelled(stored(expanded, "artifacts")[0]["parts"][0]["data"]) == spelled(NUMBERS)
    assert spelled(stored(expanded, "metadata")) == spelled(NUMBERS | {"flag": 1, "new": int(float(ID))})


@pytest.mark.engines("sqlite")
async def test_a_number_that_a_turn_changes_or_moves_is_right(expanded, make_agent):
    # The instance that saves last saw the task before it had these numbers.
    agent = make_agent(expanded.engine())
    await agent.tasks.save(new_task(), ALICE)
    expanded.sql("UPDATE tasks SET metadata = :text", text=spelled({"order": ID, "log": [{"id": ID}, {"id": 3 * ID}]}))
    task = await make_agent(expanded.engine()).tasks.get("task", ALICE)
    task.metadata["order"] = 7
    del task.metadata["log"].values[0]
    await agent.tasks.save(task, ALICE)
    assert stored(expanded, "metadata") == {"order": 7, "log": [{"id": 3 * ID}]}


def canceled(task):
    """As the SDK applies the event of the usual `cancel` body."""
    if task.status.HasField("message"):
        task.history.append(task.status.message)
    task.status.Clear()
    task.status.state = TaskState.TASK_STATE_CANCELED
    task.status.timestamp.GetCurrentTime()
    return task


async def test_a_cancel_from_an_old_copy_keeps_every_turn(expanded, old, make_agent):
    store, agent = old.store(expanded.url), make_agent(expanded.engine())
    store.save(old_task())
    stale = await agent.tasks.get("task", ALICE)
    later = store.get("task")
    question = later["status"]["message"]
    later["history"] += [question, question | {"messageId": "answer"}]
    later["status"]["message"] = question | {"messageId": "again"}
    later["artifacts"][0]["parts"].append({"kind": "text", "text": "chunk"})
    later["artifacts"].append({"artifactId": "b", "parts": []})
    later["metadata"] |= {"count": 3}
    store.save(later)

    stale.artifacts.add(artifact_id="farewell").parts.add(text="bye")
    await agent.tasks.save(canceled(stale), ALICE)
    task = await agent.tasks.get("task", ALICE)
    assert task == stale
    assert (task.status.state, task.metadata["count"]) == (TaskState.TASK_STATE_CANCELED, 3)
    assert [message.message_id for message in task.history] == ["first", "question", "answer", "again"]
    assert {artifact.artifact_id: len(artifact.parts) for artifact in task.artifacts} == {"a": 2, "b": 0, "farewell": 1}
    assert [spelled(message["metadata"]) for message in stored(expanded, "history")] == [spelled(NUMBERS)] * 4


@pytest.mark.parametrize("state", ["COMPLETED", "FAILED"])
async def test_a_cancel_leaves_a_finished_task(expanded, make_agent, state):
    agent, finished = make_agent(expanded.engine()), new_task(text="done", state=f"TASK_STATE_{state}")
    await agent.tasks.save(finished, ALICE)
    before, late = agents.snapshot(expanded), canceled(new_task())
    await agent.tasks.save(late, ALICE)
    assert (late, agents.snapshot(expanded)) == (finished, before)


@pytest.mark.engines("sqlite")
async def test_a_canceled_task_can_still_be_scrubbed(expanded, make_agent):
    agent = make_agent(expanded.engine())
    await agent.tasks.save(canceled(new_task()), ALICE)
    task = await agent.tasks.get("task", ALICE)
    del task.history[:]
    await agent.tasks.save(task, ALICE)
    assert not stored(expanded, "history")
