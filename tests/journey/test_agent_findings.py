"""What `check` finds in the rows that matters to the agent: webhooks that expect 0.3, and files encoded twice."""

import base64

import pytest

from a2a_db import api
from a2a_db.formats import file_bytes
from tests.conversions import agents
from tests.conversions.agents import ALICE, IN_PROCESS, NO_WAIT
from tests.formats.cases import with_part
from tests.support import samples

# It spares the wait for rolling stores to switch.
pytestmark = pytest.mark.usefixtures("while_watching")


async def findings(target, options=IN_PROCESS):
    return {finding.code: finding for finding in (await api.check(target, None, options, NO_WAIT)).findings}


@pytest.mark.engines("postgresql", "mariadb")
async def test_open_tasks_with_03_webhooks_are_counted_until_they_finish(database, old, target, key):
    options, store = api.BatchOptions(workers=1, encryption_keys=[key]), old.store(database.url, encryption_key=key)
    for task_id, state, hosts in (("a", "working", "12"), ("b", "input-required", "2"), ("c", "completed", "3")):
        store.save(samples.task(id=task_id, status={"state": state}))
        for host in hosts:
            store.set_config(task_id, samples.push_config(id=host, url=f"https://me:s3cret@h{host}.invalid/s3cret"))
    expected = "2 open tasks have webhooks that expect 0.3 payloads, at h2.invalid, h1.invalid."
    assert (await findings(target, options))["webhook-payloads"].message == expected

    await api.expand(target)
    await api.contract(target, options, NO_WAIT)
    await api.assign_owners(target, options, everyone="alice")
    agent = agents.rolling(database.engine(), key)
    await agent.tasks.save(agents.new_task(), ALICE)
    await agent.configs.set_info("task", agents.new_config(), agents.caller("alice", "1.0"))
    found = await findings(target, options)
    assert (found["import-needed"].message, "import-unneeded" in found) == (expected, False)

    for task_id in "ab":
        await agent.tasks.save(agents.new_task(task_id, state="TASK_STATE_COMPLETED"), ALICE)
    assert (await findings(target, options)).keys() & {"import-needed", "import-unneeded"} == {"import-unneeded"}


@pytest.mark.engines("postgresql", "mysql")
@pytest.mark.parametrize("contracted", [False, True])
async def test_a_file_that_was_encoded_twice_is_found_and_its_remedy_works(
    database, old, target, monkeypatch, contracted
):
    for task_id, text in (("file", " QUJD"), ("words", "plain words")):
        old.store(database.url).save(with_part({"kind": "file", "file": {"bytes": text}}) | {"id": task_id})
    await api.expand(target)

    async def convert():
        await (api.contract(target, IN_PROCESS, NO_WAIT) if contracted else api.migrate(target, IN_PROCESS))

    async def content():
        return (await agents.rolling(database.engine()).tasks.get("file", ALICE)).history[0].parts[0].raw

    with monkeypatch.context() as patch:
        # The first release took white space for a sign of plain text.
        patch.setattr(file_bytes, "_are_words", lambda *_: True)
        await convert()
    assert await content() == b" QUJD"
    assert (await findings(target))["files-encoded-twice"].message.endswith("in 1 task: 'file'.")

    assert (await api.restore_originals(target, ["file"])).count == 1
    await convert()
    assert await content() == base64.b64decode("QUJD")
    assert "files-encoded-twice" not in await findings(target)
