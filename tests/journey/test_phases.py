"""Every command in every phase, the guard, and agents that share a table."""

import pytest

from a2a_db import api
from a2a_db.names import STEPS
from tests.journey import odd_rows
from tests.journey.steps import PUSH, check, contract, everything, expanded, findings, labels, migrate, rollback
from tests.support import samples
from tests.support.driver import SdkError

PHASES = ("expanded", "compat", "contracting", "contracted", "rolling-back")


class Interrupted(Exception):
    pass


async def reach(phase, target, batches):
    """The two passing phases are reached by a run that stops half way."""

    def stop(ids):
        if len(batches) == 2:
            raise Interrupted

    if phase != "expanded":
        await migrate(target)
    if phase in ("contracted", "rolling-back"):
        await contract(target)
    if step := {"contracting": contract, "rolling-back": rollback}.get(phase):
        batches.clear()
        batches.meanwhile = stop
        with pytest.raises(Interrupted):
            await step(target)
        del batches.meanwhile


@pytest.mark.engines("sqlite", "postgresql")
@pytest.mark.parametrize("phase", PHASES)
async def test_commands_that_keep_the_phase(database, target, old, batches, phase):
    await expanded(database, old, 80, messages=1)
    await reach(phase, target, batches)
    before, v10 = everything(database), labels(database).get("1.0", 0)

    status = await api.status(target)
    assert (status.phase, status.guarded, status.tables["tasks"].v10) == (phase, phase == "contracted", v10)
    assert [job.job for job in status.unfinished] == {"contracting": ["contract"], "rolling-back": ["rollback"]}.get(
        phase, []
    )
    for step in (None, *STEPS):
        assert (await check(target, step)).safe == {"downgrade": not v10, "cleanup": False}.get(step, True)
    for command in (migrate, contract, rollback):
        assert (await command(target, dry_run=True)).tables["tasks"].read == 80
    assert (await api.current(target)).missing == []
    assert (await api.count_owners(target)).owners[0].tasks == 80
    assert (await api.list_originals(target)).total == (await api.purge_originals(target, orphans=True)).count == 0
    await api.expand(target)
    if v10:
        with pytest.raises(api.GateRefusedError, match="rollback"):
            await api.downgrade(target, force=True)
    assert everything(database) == before

    await api.assign_owners(target, everyone="alice")
    assert (await migrate(target)).phase == ("compat" if phase == "expanded" else phase)
    assert labels(database).get("1.0", 0) == v10
    assert (await api.status(target)).guarded == (phase == "contracted")


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize(
    ("command", "end", "label"), [(contract, "contracted", "1.0"), (rollback, "compat", "0.3")], ids=["on", "back"]
)
async def test_no_phase_is_a_dead_end(database, target, old, batches, phase, command, end, label):
    ids = await expanded(database, old, 80, messages=1)
    went_in = old.store(database.url).get(ids[0])
    await reach(phase, target, batches)

    assert (await command(target)).exit_code == 0
    status = await api.status(target)
    end = phase if (phase, command) == ("expanded", rollback) else end
    assert (status.phase, status.guarded, status.unfinished) == (end, label == "1.0", [])
    assert labels(database).get("1.0", 0) == (80 if label == "1.0" else 0)
    await rollback(target)
    await api.downgrade(target)
    assert old.store(database.url).get(ids[0]) == went_in


@pytest.mark.engines("sqlite", "postgresql")
async def test_before_expand_commands_look_or_refuse(database, target, old):
    samples.fill(database, 5, old=old)
    before = everything(database)

    assert (await api.status(target)).phase is None
    assert (await check(target)).step == "expand"
    assert [step for step in STEPS if (await check(target, step)).safe] == ["expand", "downgrade"]
    assert (await api.list_originals(target)).total == 0
    for command in (migrate, contract, rollback):
        with pytest.raises(api.NotSafeError, match="Run `a2a-db` first"):
            await command(target)
    assert everything(database) == before


async def test_the_guard_refuses_inserts_from_0_3_and_not_from_1_x(database, target, old, stock):
    await expanded(database, old, 2)
    await contract(target)
    await api.expand(target)
    writer, task = old.store(database.url), samples.task(metadata={"note": "private words"})

    with pytest.raises(SdkError) as of_task:
        writer.save(task)
    with pytest.raises(SdkError) as of_config:
        writer.set_config("t", samples.push_config(token="private words"))
    for refusal in (of_task.value, of_config.value):
        assert "a2a-db" in str(refusal)
        assert "private words" not in str(refusal)
    for compat in (True, False):
        new = {"id": f"{compat}", "contextId": "c", "status": {"state": "TASK_STATE_WORKING"}}
        stock.store(database.url, compat=compat).save(new)
    assert labels(database) == {"1.0": 3, "0.3": 1}

    await rollback(target)
    writer.save(task)
    assert writer.get(task["id"]) == task


@pytest.mark.engines("sqlite", "postgresql", "mysql")
async def test_a_shared_push_table_moves_with_the_last_agent_and_back_with_the_first(database, old):
    config = odd_rows.configs()["time-1"]
    stores = {name: old.store(database.url, tasks_table=name).initialize() for name in ("first", "second")}
    first, second = (api.Target(database.url, api.Tables(tasks=name)) for name in stores)
    for name, store in stores.items():
        store.save(samples.task(id=name))
        store.set_config(name, config)
    await api.expand(first)
    await api.expand(second)

    assert PUSH in (await contract(first)).notices[0]
    assert (labels(database, "second"), labels(database, PUSH)) == ({None: 1}, {None: 2})
    assert "shared-push-table" in findings(await api.status(first))
    stores["second"].set_config("later", config)

    await contract(second)
    assert labels(database, PUSH) == {"1.0": 3}

    await rollback(first)
    assert (labels(database, "first"), labels(database, "second")) == ({"0.3": 1}, {"1.0": 1})
    assert stores["first"].get_configs("first") == [config]
    stores["first"].set_config("again", config)
    stores["first"].save(samples.task())
