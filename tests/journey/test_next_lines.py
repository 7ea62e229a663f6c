"""The whole journey, there and back, by doing only what each `Next:` line says."""

import re
import shlex
import sys

import pytest

from a2a_db import api
from tests.journey import odd_rows
from tests.journey.steps import check, contract, expanded, findings, labels, migrate, rollback
from tests.support import samples
from tests.support.commands import run

pytestmark = pytest.mark.engines("sqlite")


def follow(first, placeholders):
    """Run the first command of each line until one says `None`, and return the commands that were run."""
    commands, line = [], first
    while len(commands) < 20:
        words = [placeholders.get(word, word) for word in shlex.split(line)[1:]]
        commands.append(" ".join(line.partition(" --")[0].split()[1:]))
        # This is a pipeline, and no agent runs.
        words += ["--yes"] * (commands[-1] in ("contract", "rollback"))
        words += ["--quiet-period", "0"] * commands[-1].startswith(("check", "contract", "rollback"))
        result = run(sys.executable, "-m", "a2a_db", *words)
        advice = result.stdout.rpartition("Next: ")[2]
        assert result.code == 0, f"{line}\n{result.output}"
        if advice.startswith("None"):
            return commands
        line = re.search(r"`(a2a-db[^`]*)`", advice)[1]
    raise AssertionError(f"The lines lead in a circle: {commands}")


def test_from_0_3_to_1_x(database, old, tmp_path):
    ids = samples.fill(database, 3, old=old, tasks_table="my tasks")
    (tmp_path / "owners.csv").write_text("task_id,owner\n" + "".join(f"{id},alice\n" for id in ids))
    placeholders = {"URL": database.url, "FILE": str(tmp_path / "owners.csv")}
    aim = "--tasks-table 'my tasks' --database-url URL"

    there = follow(f"a2a-db status {aim}", placeholders)
    assert there == ["status", "", "migrate", "check contract", "contract", "owners assign", "owners", "check"]
    assert labels(database, '"my tasks"') == {"1.0": 3}


def test_after_a_rollback_the_lines_lead_back(database, old):
    samples.fill(database, 3, old=old)
    database.cli().check()
    database.cli("contract", "--yes", "--quiet-period", 0).check()
    database.cli("rollback", "--yes", "--quiet-period", 0).check()

    assert follow("a2a-db status --database-url URL", {"URL": database.url}) == [
        "status",
        "check downgrade",
        "downgrade",
    ]


async def test_a_fleet_that_runs_1_x_is_not_told_to_deploy_it(database, target, old):
    await expanded(database, old, 1)
    assert "Deploy 1.x" in (await migrate(target)).next_step

    database.sql("INSERT INTO a2a_db_instances VALUES ('i', 'tasks', 'web:7', '1.4.1', '0.3', 1, datetime('now'))")
    assert (await api.status(target)).next_step.startswith("1.x is running.")


async def test_only_a_step_that_ended_changes_the_direction(database, target, old):
    await expanded(database, old, 1)
    old.store(database.url, tasks_table="other", push_table="other_push").initialize()
    await api.expand(api.Target(database.url, api.Tables("other", "other_push")))
    await rollback(target)
    with pytest.raises(api.GateRefusedError):
        await contract(target, api.GateOptions(quiet_period=0))
    assert (await api.status(target)).next_step.startswith("To go back further")

    await api.downgrade(target)
    assert (await api.expand(target)).next_step == "Run `a2a-db migrate`."


async def test_the_key_and_the_zone_go_to_the_commands_that_take_them(database, old, key, tmp_path):
    await expanded(database, old, 1)
    (tmp_path / "key").write_bytes(key)
    reading = ("--encryption-key-file", tmp_path / "key", "--assume-timezone", "Europe/Berlin")

    assert " ".join(map(str, reading)) in database.cli("migrate", "--json", *reading).json["next_step"]
    advice = database.cli("contract", "--json", "--yes", "--quiet-period", 0, *reading).json["next_step"]
    assert "`a2a-db owners assign --from-csv FILE --database-url URL`" in advice


async def test_the_line_after_an_export_also_purges_quarantined_rows(database, target, old, tmp_path):
    await expanded(database, old, 1)
    odd_rows.add_not_a_task(database, old.store(database.url))
    await contract(target, quarantine=True)

    [line] = re.findall(r"`a2a-db (.*?)`", (await api.export_originals(target, tmp_path / "saved")).next_step)

    assert line in findings(await check(target, "cleanup"))["saved-originals"].remedy
    assert database.cli(*line.split(), "--json").check().json["count"] == 1
