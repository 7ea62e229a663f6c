"""What `history` knows of each run."""

import asyncio
import getpass
import json
import socket
from datetime import timezone

import pytest
from sqlalchemy import make_url

from a2a_db import api
from a2a_db.records import history
from tests.journey import odd_rows
from tests.journey.steps import contract, expanded, migrate, rollback, until
from tests.support import samples, sdk


async def outcomes(target):
    return [(run.command, run.outcome) for run in (await api.history(target)).runs]


async def test_each_run_that_writes_is_recorded_without_its_secrets(database, target, old, key):
    await expanded(database, old, 3)
    await api.expand(target)
    await migrate(target, dry_run=True)
    await api.check(target, gate=api.GateOptions(0))
    await migrate(target, max_rate=500, encryption_keys=[key], assume_timezone=timezone.utc)
    access = api.AgentAccess(headers={"Authorization": "Bearer hunter2"})
    with pytest.raises(api.GateRefusedError):
        await contract(target, api.GateOptions(0, access=access))
    odd_rows.add_not_a_task(database, old.store(database.url))
    await contract(target)
    await api.assign_owners(target, everyone="o'neil 100%")
    await api.purge_originals(target, orphans=True)

    assert await outcomes(target) == [
        ("expand", "done"),
        ("migrate", "done"),
        ("contract", "refused"),
        ("contract", "rows-left"),
        ("owners assign", "done"),
        ("originals purge", "done"),
    ]
    _, migrated, refused, contracted, assigned, _ = (await api.history(target)).runs
    assert migrated.options == {"max_rate": 500, "encryption_keys": "(given)"}
    assert (assigned.options, contracted.counts["tasks"]["rewritten"]) == ({"everyone": "o'neil 100%"}, 3)
    assert "Not confirmed" in refused.error
    assert (migrated.user, migrated.host) == (getpass.getuser(), socket.gethostname())
    assert (migrated.role or "").partition("@")[0] == (make_url(database.url).username or "")
    assert refused.started_at <= refused.ended_at
    stored = repr(database.sql("SELECT * FROM a2a_db_history")) + repr(await api.history(target))
    assert "hunter2" not in stored and key.decode() not in stored and "://" not in stored


@pytest.mark.engines("postgresql")
async def test_a_run_is_seen_alive_and_then_killed(database, target, old):
    await expanded(database, old, 200, messages=0)
    process = database.spawn("contract", "--yes", "--quiet-period", 200)
    await until(lambda: len(database.sql("SELECT 1 FROM a2a_db_history")) == 2)
    assert (await outcomes(target))[-1] == ("contract", "running")

    process.kill()
    process.wait()
    assert (await outcomes(target))[-1] == ("contract", "killed")
    assert "killed    contract" in database.cli("history").check().stdout
    assert json.loads(database.cli("history", "--limit", 1, "--json").stdout)["runs"][0]["options"]["yes"] is True

    database.sql("UPDATE a2a_db_history SET host = 'elsewhere', seen_at = now() AT TIME ZONE 'UTC'")
    assert (await outcomes(target))[-1] == ("contract", "running")
    database.sql("UPDATE a2a_db_history SET seen_at = seen_at - interval '1 minute'")
    assert (await outcomes(target))[-1] == ("contract", "killed")


@pytest.mark.engines("sqlite", "postgresql")
async def test_a_long_run_gives_signs_of_life_until_it_is_stopped(database, target, old, monkeypatch):
    await expanded(database, old, 1)
    monkeypatch.setattr(history, "BEAT_INTERVAL", 0.05)
    run = asyncio.ensure_future(rollback(target, api.GateOptions(200, yes=True)))
    signs = set()
    while len(signs) < 3:
        signs.update(
            await asyncio.to_thread(database.sql, "SELECT seen_at FROM a2a_db_history WHERE outcome = 'running'")
        )
        await asyncio.sleep(0.02)

    run.cancel()
    await asyncio.wait([run])
    assert (await outcomes(target))[-1] == ("rollback", "stopped")


@pytest.mark.engines("sqlite")
async def test_commands_work_where_there_is_no_history_yet(database, target, old):
    await expanded(database, old, 1)
    database.sql("DROP TABLE a2a_db_history")

    assert (await contract(target)).phase == "contracted"
    assert await outcomes(target) == []
    await api.expand(target)
    await rollback(target)
    assert await outcomes(target) == [("rollback", "done")]


@pytest.mark.engines("sqlite")
async def test_a_contract_straight_after_the_sdks_tool(database, target, old):
    samples.fill(database, 1, old=old)
    sdk.sdk_cli(sdk.STOCK, database.url).check()

    assert (await contract(target)).phase == "contracted"
    assert await outcomes(target) == [("contract", "done")]
