"""The gates on who is writing, and what each refusal leaves behind."""

import os
import pty
import socket

import pytest

from a2a_db import api
from a2a_db.checks.findings import Finding, Level
from a2a_db.phases import asking
from tests.journey import odd_rows
from tests.journey.steps import check, contract, everything, expanded, findings, labels, migrate, problems, rollback
from tests.support import samples

WATCHFUL = api.GateOptions(quiet_period=0.01, yes=True)
BEFORE_SWITCH, AFTER_SWITCH = "writes from 0.3", "have not switched"


def new_task(id):
    return {"id": id, "contextId": "c", "status": {"state": "TASK_STATE_WORKING", "timestamp": "2026-01-01T00:00:00Z"}}


async def refusal(command):
    with pytest.raises(api.GateRefusedError) as caught:
        await command
    return caught.value


async def standing(target):
    status = await api.status(target)
    return status.phase, status.guarded


@pytest.mark.parametrize("write", ["insert", "update", "config"])
async def test_a_write_from_0_3_in_the_quiet_period_refuses(database, target, old, while_watching, write):
    [id] = await expanded(database, old, 1)
    await migrate(target)
    writer, after_write = old.store(database.url), {}

    def act():
        if write == "config":
            writer.set_config(id, samples.push_config())
        else:
            writer.save(samples.task(id=id if write == "update" else "new"))
        after_write.update(everything(database))

    while_watching(BEFORE_SWITCH, act)
    refused = await refusal(contract(target, WATCHFUL))

    assert ("new" if write == "insert" else id) in findings(refused)["0.3-writer"].message
    assert everything(database) == after_write


@pytest.mark.engines("postgresql")
async def test_check_sees_the_same_writers(database, target, old, stock, while_watching):
    await expanded(database, old, 1)
    while_watching("Watching", lambda: old.store(database.url).save(samples.task()))
    assert (await check(target, "contract", WATCHFUL)).exit_code == 3

    while_watching("Watching", lambda: stock.store(database.url, compat=True).save(new_task("t")))
    result = await check(target, "contract", WATCHFUL)
    assert (result.exit_code, result.next_step.split()[0]) == (0, "Redeploy")


async def test_compatible_writes_pass_the_first_gate_but_not_the_second(database, target, old, stock, while_watching):
    await expanded(database, old, 3)
    await migrate(target)
    compat = stock.store(database.url, compat=True)
    while_watching(BEFORE_SWITCH, lambda: compat.save(new_task("before")))
    while_watching(AFTER_SWITCH, lambda: compat.save(new_task("after")))

    finding = findings(await refusal(contract(target, WATCHFUL)))["unswitched-writer"]

    assert "'after'" in finding.message
    assert "without core_to_model_conversion" in finding.remedy
    assert (await standing(target), labels(database)) == (("compat", False), {None: 3, "0.3": 2})

    while_watching(AFTER_SWITCH, lambda: stock.store(database.url).save(new_task("native")))
    assert (await contract(target, WATCHFUL)).phase == "contracted"


async def test_0_3_after_the_switch_has_the_new_rows_converted_back(database, target, old, stock, while_watching):
    await expanded(database, old, 3)
    await migrate(target)
    writer = old.store(database.url)
    while_watching(AFTER_SWITCH, lambda: (stock.store(database.url).save(new_task("new")), writer.save(samples.task())))

    assert "0.3-writer" in findings(await refusal(contract(target, WATCHFUL)))
    assert await standing(target) == ("compat", False)
    assert writer.get("new")["status"]["state"] == "working"


@pytest.mark.engines("sqlite", "postgresql")
async def test_0_3_during_the_conversion_gets_every_row_back(database, target, old, batches):
    ids = await expanded(database, old, 3)
    writer = old.store(database.url)
    writer.save(odd_rows.with_timestamp("odd", "yesterday"))
    ids += ["odd", *odd_rows.add_unholdable(database, writer)]
    went_in = repr(writer.get_many(ids))
    batches.meanwhile = lambda _: len(batches) == 1 and writer.save(samples.task(id="zz"))

    assert "0.3-writer" in findings(await refusal(contract(target, quarantine=True)))
    assert await standing(target) == ("expanded", False)
    assert repr(writer.get_many(ids)) == went_in
    assert writer.get("zz") == samples.task(id="zz")


@pytest.mark.engines("postgresql")
async def test_a_straggler_is_swept_up_and_counted_once(database, target, old, batches):
    await expanded(database, old, 3)
    bad = odd_rows.add_not_a_task(database, old.store(database.url))
    late = "INSERT INTO tasks (id, context_id, kind, status, protocol_version) VALUES ('zz', 'c', 'task', :s, '0.3')"
    batches.meanwhile = lambda _: len(batches) == 1 and database.sql(late, s='{"state": "working", "timestamp": "x"}')

    result = await contract(target)

    tally = result.tables["tasks"]
    assert (problems(result), tally.problems[odd_rows.NOT_A_TASK].count) == (bad, 1)
    assert (tally.read, tally.counts["rewritten"], tally.counts["originals_saved"]) == (5, 4, 1)
    assert tally.notes["timestamp-not-understood"].ids == ["zz"]


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize(
    ("command", "phase"), [(contract, "contracting"), (rollback, "rolling-back")], ids=["on", "back"]
)
async def test_a_writer_that_outlasts_the_sweeps_refuses(database, target, old, stock, batches, command, phase):
    await expanded(database, old, 3)
    if command is rollback:
        await contract(target)
    writer = stock.store(database.url, compat=command is contract)
    batches.meanwhile = lambda _: writer.save(new_task(f"z{len(batches):03}"))

    assert "unswitched-writer" in findings(await refusal(command(target)))
    assert await standing(target) == (phase, False)


async def test_rollback_refuses_while_1_0_is_written(database, target, old, stock, while_watching):
    await expanded(database, old, 3)
    await contract(target)
    while_watching(AFTER_SWITCH, lambda: stock.store(database.url).save(new_task("native")))

    finding = findings(await refusal(rollback(target, WATCHFUL)))["unswitched-writer"]

    assert "with core_to_model_conversion" in finding.remedy
    assert (await standing(target), labels(database)) == (("contracted", True), {"1.0": 4})

    while_watching(AFTER_SWITCH, lambda: stock.store(database.url, compat=True).save(new_task("compat")))
    assert (await rollback(target, WATCHFUL)).readable_by_v03
    assert labels(database) == {"0.3": 5}


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("command", ["contract", "rollback"])
async def test_with_no_terminal_it_needs_yes(database, old, command):
    await expanded(database, old, 1)
    before = everything(database)

    result = database.cli(command, "--quiet-period", 0, input="y\n")

    assert (result.code, "--yes" in result.stderr, "backup" in result.stderr) == (3, True, True)
    assert everything(database) == before


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(("answer", "code", "label"), [(b"y\n", 0, "1.0"), (b"\n", 3, None), (b"\x04", 1, None)])
async def test_on_a_terminal_it_asks(database, old, answer, code, label):
    await expanded(database, old, 1)
    keyboard, terminal = pty.openpty()
    try:
        process = database.spawn("contract", "--quiet-period", 0, stdin=terminal)
        os.write(keyboard, answer)
        _, errors = process.communicate()
    finally:
        os.close(keyboard)
        os.close(terminal)

    assert "Is every 0.3 instance gone" in errors
    assert (process.returncode, labels(database)) == (code, {label: 1})


@pytest.mark.engines("sqlite")
async def test_a_heartbeat_blocks_only_if_it_is_from_after_the_switch(database, target, old, while_watching):
    await expanded(database, old, 1)
    beat = "UPDATE a2a_db_instances SET seen_at = datetime('now', :shift)"
    database.sql("INSERT INTO a2a_db_instances VALUES ('i', 'tasks', 'web:7', '1.4.1', '0.3', 0, datetime('now'))")
    while_watching(AFTER_SWITCH, lambda: database.sql(beat, shift="+1 seconds"))

    assert "web:7 still writes 0.3" in str(await refusal(contract(target, WATCHFUL)))

    database.sql(beat, shift="-60 seconds")
    assert (await contract(target, WATCHFUL)).phase == "contracted"


@pytest.mark.engines("sqlite", "postgresql")
async def test_a_straggler_does_not_hide_a_0_3_insert(database, target, old, stock, batches):
    await expanded(database, old, 3)
    writer, compat = old.store(database.url), stock.store(database.url, compat=True)
    batches.meanwhile = lambda _: (
        len(batches) == 1 and (writer.save(samples.task(id="zy")), compat.save(new_task("zz")))
    )

    assert "0.3-writer" in findings(await refusal(contract(target)))
    assert "1.0" not in labels(database)


@pytest.mark.engines("postgresql")
async def test_a_silent_agent_is_asked_again_and_disturbs_no_other_run(database, target, old, batches, caplog):
    await expanded(database, old, 3)
    caplog.set_level("INFO", "a2a_db")
    refusals = []

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gate = api.GateOptions(0, [f"127.0.0.1:{closed.getsockname()[1]}"], yes=True)

        async def second_run(_):
            before = await standing(target)
            refusals.append(await refusal(contract(api.Target(database.url, deadline=1.5), gate)))
            assert await standing(target) == before == ("contracting", False)

        batches.meanwhile = second_run
        assert (await contract(target)).phase == "contracted"

    assert list(findings(refusals[0])) == ["agent-silent"]
    assert "Asking again" in caplog.text


async def test_an_agent_that_comes_back_in_time_is_no_obstacle():
    answers = [[Finding(Level.BLOCKER, "agent-silent", "", "")], []]

    async def ask():
        return answers.pop(0)

    assert (await asking.until_answered(ask, 200)).findings == answers == []


@pytest.mark.engines("sqlite")
async def test_a_resumed_contract_does_not_take_back_the_switch_of_another(
    database, target, old, stock, while_watching
):
    await expanded(database, old, 3)
    database.sql("UPDATE a2a_db_state SET phase = 'contracting'")
    while_watching(AFTER_SWITCH, lambda: stock.store(database.url, compat=True).save(new_task("t")))

    assert "stays contracting" in str(await refusal(contract(target, WATCHFUL)))


@pytest.mark.engines("sqlite")
async def test_rollback_does_not_go_forward_again_once_0_3_is_back(database, target, old, stock, while_watching):
    await expanded(database, old, 3)
    await contract(target)
    writer = old.store(database.url)
    while_watching(AFTER_SWITCH, lambda: (stock.store(database.url).save(new_task("n")), writer.save(samples.task())))

    await refusal(rollback(target, WATCHFUL))

    assert await standing(target) == ("rolling-back", False)
