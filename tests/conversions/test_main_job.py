"""0.3 fills a database, it is expanded, and both SDK generations share it."""

import json
from datetime import datetime

import pytest
from a2a.types.a2a_pb2 import TaskState
from cryptography.fernet import Fernet
from sqlalchemy import select

from a2a_db import api
from tests.conversions.agents import ALICE, ANONYMOUS, new_config, new_task
from tests.support import samples

KEY = Fernet.generate_key()


async def test_both_generations_read_what_the_other_wrote(database, old, make_agent):
    plain, encrypted = old.store(database.url), old.store(database.url, encryption_key=KEY)
    before = samples.task(1, id="before")
    plain.save(before)
    plain.set_config("before", samples.push_config(1, id="plain"))
    encrypted.set_config("before", samples.push_config(2, id="encrypted"))
    await api.expand(api.Target(database.url))
    plain.save(samples.task(2, id="after"))
    agent = make_agent(database.engine(), KEY)

    for name, context in (("anonymous", ANONYMOUS), ("alice", ALICE)):
        task = await agent.tasks.get("before", context)
        assert [m.parts[0].text for m in task.history] == [m["parts"][0]["text"] for m in before["history"]]
        assert (await agent.tasks.get("after", context)).id == "after"
        configs = {config.id: config.token for config in await agent.configs.get_info("before", context)}
        assert configs == {"plain": samples.push_config(1)["token"], "encrypted": samples.push_config(2)["token"]}

        task.status.state = TaskState.TASK_STATE_INPUT_REQUIRED
        await agent.tasks.save(task, context)
        resaved = plain.get("before")
        assert resaved["status"]["state"] == "input-required"
        assert resaved | {"status": None} == before | {"status": None}

        await agent.tasks.save(new_task(name), context)
        await agent.configs.set_info(name, new_config(name), context)
        seen = plain.get(name)
        assert json.dumps(seen["artifacts"][0]["parts"][0]["data"]) == '{"count": 3}'
        assert [config["url"] for config in encrypted.get_configs(name)] == [new_config().url]
        assert plain.get_configs(name) == []
        seen["history"][0]["parts"][0]["text"] = "from 0.3"
        plain.save(seen)
        assert await agent.tasks.get(name, context) == new_task(name, "from 0.3")
        assert await agent.listed(context) == [name]

    model = agent.tasks.task_model
    async with agent.tasks.engine.connect() as connection:
        last_updated = await connection.scalar(select(model.last_updated).where(model.id == "alice"))
    assert last_updated == datetime(2025, 7, 2, 16, 43, 53)


@pytest.mark.engines("sqlite")
async def test_a_config_that_no_key_opens_is_skipped_and_logged_by_id(expanded, make_agent, caplog):
    await make_agent(expanded.engine(), KEY).configs.set_info("task", new_config(config_id="sealed"), ALICE)
    keyless = make_agent(expanded.engine())
    await keyless.configs.set_info("task", new_config(), ALICE)
    assert await keyless.configs.get_info("task", ALICE) == [new_config()]
    assert "'sealed'" in caplog.text
    assert "encryption_key" in caplog.text
