"""Odd rows, saved by the real 0.3 and read by real stores."""

import json

import pytest
from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig, TaskState
from google.protobuf.json_format import MessageToDict, ParseDict

from a2a_db import api
from a2a_db.errors import UnreadableRowError
from tests.conversions import agents
from tests.conversions.agents import ALICE, formats, new_task
from tests.formats.cases import COLUMNS, READABLE, UNREADABLE, with_data
from tests.formats.test_properties import NO_FIELD_IN_V03
from tests.support import samples

# What each server refuses to store as JSON.
REFUSED = {
    "sqlite": (),
    "postgresql": ("NaN",),
    "mysql": ("NaN", "1e400", "400 digits", "lone surrogate"),
    "mariadb": ("NaN", "lone surrogate", "32 deep", "31 deep"),
}


async def test_odd_rows_are_read_and_can_be_saved_again(expanded, old, make_agent):
    store, agent = old.store(expanded.url), make_agent(expanded.engine())
    cases = {name: case for name, case in READABLE.items() if name not in REFUSED[expanded.engine_name]}
    store.save_many(case.task | {"id": name} for name, case in cases.items())
    for name, case in cases.items():
        task = await agent.tasks.get(name, ALICE)
        found = MessageToDict(task)
        assert case.found_in(found["status"], found["history"]) == case.expected, name
        await agent.tasks.save(task, ALICE)
        assert await agent.tasks.get(name, ALICE) == task, name
    assert all(store.get_many(cases))

    store.save(with_data({"n": 9007199254740993}) | {"id": "big"})
    assert (await agent.tasks.get("big", ALICE)).history[0].parts[0].data.struct_value["n"] == 2**53
    store.set_config("big", samples.push_config(authentication={"schemes": ["Basic", "Bearer"]}))
    assert [config.authentication.scheme for config in await agent.configs.get_info("big", ALICE)] == ["Basic"]


async def test_an_unreadable_row_is_named_and_fails_no_list(expanded, caplog):
    agent, with_functions = agents.rolling(expanded.engine()), agents.with_functions(expanded.engine())
    await agent.tasks.save(new_task("fine"), ALICE)
    cases = {name: case for name, case in UNREADABLE.items() if name not in REFUSED[expanded.engine_name]}
    for name, (texts, note) in cases.items():
        expanded.sql(
            f"INSERT INTO tasks (id, context_id, kind, owner, {', '.join(COLUMNS)}) "
            f"VALUES (:id, 'context', 'task', 'alice', :{', :'.join(COLUMNS)})",
            id=name,
            **dict(zip(COLUMNS, texts, strict=True)),
        )
        for store in (agent.tasks, with_functions.tasks):
            with pytest.raises(UnreadableRowError, match=repr(name)) as raised:
                await store.get(name, ALICE)
            assert raised.value.note == note
    for way in (agent, with_functions, agents.traced(expanded.engine())):
        caplog.clear()
        assert await way.listed(ALICE) == ["fine"]
        assert all(repr(name) in caplog.text for name in cases)
    assert "colour" not in caplog.text
    assert await agent.listed(ALICE, status=TaskState.TASK_STATE_WORKING) == ["fine"]


async def test_nul_in_a_status_fails_no_rolling_list(expanded):
    agent = agents.rolling(expanded.engine())
    task = new_task(message={"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "a\0b \\u0000 \\\0 é 🙂"}]})
    await agent.tasks.save(task, ALICE)
    assert await agent.listed(ALICE, status=TaskState.TASK_STATE_WORKING) == ["task"]
    assert await agent.listed(ALICE, status=TaskState.TASK_STATE_FAILED) == []
    assert await agent.tasks.get("task", ALICE) == task


@pytest.mark.engines("sqlite")
async def test_a_mixed_or_mislabelled_row_is_read_by_content_and_mended_by_a_save(expanded, make_agent):
    agent = make_agent(expanded.engine())
    native = json.dumps([MessageToDict(new_task().history[0])])
    for damage in (f"history = '{native}'", "protocol_version = '1.0'"):
        await agent.tasks.save(new_task(), ALICE)
        expanded.sql(f"UPDATE tasks SET {damage}")
        assert await agent.tasks.get("task", ALICE) == new_task()
        await agent.tasks.save(new_task(), ALICE)
        assert formats(expanded) == {"0.3"}


@pytest.mark.engines("sqlite", "mysql")
async def test_what_v03_has_no_field_for_survives_its_save(expanded, old, make_agent):
    store, agent, task = old.store(expanded.url), make_agent(expanded.engine()), ParseDict(NO_FIELD_IN_V03, Task())
    config = agents.new_config()
    config.tenant = "acme"
    await agent.tasks.save(task, ALICE)
    await agent.configs.set_info("task", config, ALICE)
    seen = store.get("task")
    seen["status"]["state"] = "completed"
    seen["history"].append({"messageId": "new", "role": "user", "parts": []})
    store.save(seen)
    task.status.state = TaskState.TASK_STATE_COMPLETED
    task.history.add(message_id="new", role="ROLE_USER")
    assert await agent.tasks.get("task", ALICE) == task
    assert [found["url"] for found in store.get_configs("task")] == [config.url]
    assert await agent.configs.get_info("task", ALICE) == [config]


@pytest.mark.engines("sqlite")
async def test_another_spelling_of_the_new_format_reads_as_in_the_sdk_and_rolls_back(expanded, old, stock, make_agent):
    file = {"raw": "----____QQ", "media_type": "a/b", "filename": None}
    message = {"message_id": "m", "role": 1, "reference_task_ids": ["t"], "context_id": None, "parts": [file]}
    content = {
        "status": {"state": 6, "message": message | {"role": "2"}},
        "artifacts": [{"artifact_id": "a", "parts": [file]}],
        "history": [message],
    }
    expanded.sql(
        "INSERT INTO tasks (id, context_id, kind, owner, protocol_version, status, artifacts, history)"
        " VALUES ('task', 'context', 'task', 'alice', '1.0', :status, :artifacts, :history)",
        **{column: json.dumps(value) for column, value in content.items()},
    )
    config = {"id": "hook", "task_id": "task", "url": "u", "token": None, "authentication": {"scheme": None}}
    expanded.sql(
        "INSERT INTO push_notification_configs (task_id, config_id, owner, protocol_version, config_data)"
        " VALUES ('task', 'hook', 'alice', '1.0', :data)",
        data=json.dumps(config).encode(),
    )
    expected, agent = (
        ParseDict(stock.store(expanded.url, user="alice").get("task"), Task()),
        make_agent(expanded.engine()),
    )
    for rolled_back in (False, True):
        assert await agent.tasks.get("task", ALICE) == expected
        assert await agent.configs.get_info("task", ALICE) == [ParseDict(config, TaskPushNotificationConfig())]
        if not rolled_back:
            agents.set_phase(expanded, "contracted")
            await api.rollback(api.Target(expanded.url), agents.IN_PROCESS, agents.NO_WAIT)
    seen = old.store(expanded.url).get("task")
    assert (seen["status"]["state"], seen["history"][0]["role"]) == ("input-required", "user")
    assert seen["artifacts"][0]["parts"][0]["file"]["bytes"] == "++++////QQ=="
