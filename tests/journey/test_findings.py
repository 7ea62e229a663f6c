"""What `check` and `status` find, and that each remedy works."""

import pytest
from sqlalchemy.exc import DBAPIError

from a2a_db import api
from a2a_db.checks import server as server_checks
from a2a_db.phases import census
from tests.journey import odd_rows
from tests.journey.steps import PUSH, check, contract, everything, expanded, findings, migrate, problems, rollback
from tests.support import samples, sdk
from tests.support.driver import SdkError


async def both(target):
    """The findings of `check`, all of which `status` has too."""
    checked, shown = findings(await check(target)), findings(await api.status(target))
    assert checked.keys() - {"import-unneeded", "webhook-payloads"} == shown.keys() - {"import-unknown"}
    assert all(finding.remedy for finding in checked.values())
    return checked


@pytest.mark.engines("sqlite", "postgresql")
async def test_check_reports_rows_by_kind_before_expand(database, target, old):
    writer = old.store(database.url).initialize()
    writer.save_many(odd_rows.tasks())
    writer.set_config("bare", odd_rows.configs()["time-1"])
    bad = odd_rows.add_unholdable(database, writer)

    result = await check(target)

    notes = {kind: sorted(rows.ids) for tally in result.tables.values() for kind, rows in tally.notes.items()}
    assert (result.exit_code, problems(result)) == (4, bad)
    assert notes["timestamp-not-understood"] == ["time-11", "time-12"]
    assert notes["file-bytes-not-encoded"] == ["file-5"]
    assert notes["big-integer"] == ["part-0"]
    assert len(notes["several-auth-schemes"]) == 1
    assert "Decide on the listed rows" in result.next_step


@pytest.mark.engines("postgresql")
async def test_the_import_is_needed_until_every_row_is_owned_and_converted(database, target, old):
    ids = await expanded(database, old, 3)
    old.store(database.url).set_config(ids[0], samples.push_config())
    odd_rows.add_not_a_task(database, old.store(database.url))
    found = await both(target)
    assert "5 rows are unowned and 5 rows are in the 0.3 format" in found["import-needed"].message

    await contract(target)
    await api.assign_owners(target, everyone="alice")
    assert "unowned" not in (await both(target))["import-needed"].message
    assert "complete" not in (await check(target)).next_step

    await contract(target, quarantine=True)
    assert list(await both(target)) == ["import-unneeded"]
    assert "complete" in (await check(target)).next_step
    assert (await check(target, "rollback")).exit_code == 4


@pytest.mark.engines("mysql", "mariadb")
async def test_the_sql_for_a_loose_owner_mends_it(database, target, old, stock):
    [id] = samples.fill(database, 1, old=old)
    sdk.sdk_cli(sdk.STOCK, database.url).check()
    database.sql("UPDATE tasks SET owner = 'alice'")
    store = stock.store(database.url)
    assert store.get(id, user="Alice")

    for finding in (await check(target)).findings:
        if finding.code == "loose-owner":
            database.sql(finding.remedy.partition(": ")[2])

    assert "loose-owner" not in await both(target)
    assert (bool(store.get(id, user="alice")), store.get(id, user="Alice")) == (True, None)
    old.store(database.url).save(samples.task())
    assert (await api.count_owners(target)).owners[0].owner is None


async def test_a_missing_or_invalid_index(database, target, old):
    await expanded(database, old, 2)
    name = "idx_tasks_owner_last_updated"
    database.sql(f"DROP INDEX {name}" + " ON tasks" * (database.engine_name in ("mysql", "mariadb")))
    if database.engine_name == "postgresql":
        database.sql("UPDATE tasks SET last_updated = '2025-01-01'")
        with pytest.raises(DBAPIError):
            database.sql(f"CREATE UNIQUE INDEX CONCURRENTLY {name} ON tasks (owner, last_updated)")

    assert (await both(target))["index-missing"].remedy == "Run `a2a-db`."
    await api.expand(target)
    assert "index-missing" not in await both(target)


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_the_named_grants_are_enough_for_the_whole_journey(database, server, old):
    samples.fill(database, 2, old=old)
    tables = f"tasks, {PUSH}" if database.engine_name == "postgresql" else "{database}.*"
    target = api.Target(server.create_user(database, f"GRANT SELECT ON {tables} TO {{user}}").url)

    result = await check(target)
    assert not result.safe
    for grant in findings(result)["privileges"].remedy.removeprefix("Run: ").split(";")[:-1]:
        database.sql(grant)

    assert (await check(target)).safe
    for command in (api.expand, migrate, contract, rollback, api.downgrade):
        await command(target)


@pytest.mark.engines("postgresql")
async def test_an_agent_role_that_cannot_reach_our_tables(database, server, target, old):
    await expanded(database, old, 1)
    server.create_user(database, "GRANT SELECT, INSERT, UPDATE, DELETE ON tasks TO {user}")

    for finding in (await check(target)).findings:
        if finding.code == "agent-privileges":
            database.run_script(finding.remedy.removeprefix("Run: "))

    assert len(database.sql("SELECT 1 FROM pg_class WHERE relname LIKE 'a2a_db%' AND relacl IS NOT NULL")) == 2
    assert "agent-privileges" not in await both(target)


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_a_long_transaction_blocks_expand(database, target, old, monkeypatch):
    samples.fill(database, 1, old=old)
    monkeypatch.setattr(server_checks, "_LONG_TRANSACTION", -1)

    with database.open_transaction("SELECT id FROM tasks FOR UPDATE"):
        while "long-transaction" not in findings(result := await check(target)):
            pass
        assert result.exit_code == 3


@pytest.mark.engines("sqlite")
async def test_instances_before_1_4_1_until_their_heartbeat_expires(database, target, old):
    await expanded(database, old, 1)
    for version, age in (("1.3.0", 0), ("1.10.0", 0), ("1.0.0", 3600)):
        database.sql(
            "INSERT INTO a2a_db_instances VALUES (:v, 'tasks', :v, :v, '0.3', 1, datetime('now', :age))",
            v=version,
            age=f"-{age} seconds",
        )

    assert "a2a-sdk 1.3.0, which" in (await both(target))["old-sdk"].message
    assert len((await api.status(target)).instances) == 2


async def test_status_flags_estimates(database, target, old, monkeypatch):
    await expanded(database, old, 300, messages=0)
    counts = (await api.status(target)).tables["tasks"]
    assert (counts.estimated, counts.rows, counts.unowned, counts.written_by_v03) == (False, 300, 300, 300)

    monkeypatch.setattr(census, "_EXACT_UP_TO", 100)
    status = await api.status(target)
    counts = status.tables["tasks"]
    assert (counts.estimated, counts.unowned, counts.v10) == (True, counts.rows, 0)
    assert "about" in findings(status)["import-needed"].message


@pytest.mark.engines("sqlite")
async def test_check_downgrade_spares_what_another_agent_keeps(database, old):
    for name in ("first", "second"):
        old.store(database.url, tasks_table=name).initialize()
    first, second = (api.Target(database.url, api.Tables(tasks=name)) for name in ("first", "second"))
    await api.expand(first)
    await api.expand(second)
    old.store(database.url, tasks_table="second").set_config("t", samples.push_config())
    database.sql(f"UPDATE {PUSH} SET owner = 'alice'")

    assert (await check(first, "downgrade")).safe
    await api.downgrade(first)
    assert "named-owners" in findings(await check(second, "downgrade"))


@pytest.mark.engines("sqlite")
async def test_records_that_the_schema_does_not_bear_out(database, target, old):
    samples.fill(database, 1, old=old)
    database.sql("CREATE TABLE a2a_alembic_version (version_num VARCHAR(32) PRIMARY KEY)")
    database.sql("INSERT INTO a2a_alembic_version VALUES ('b5e3d1c8a2f7')")
    assert "false-stamp" in await both(target)

    await api.expand(target)
    database.sql("INSERT INTO a2a_alembic_version VALUES ('38ce57e08137')")
    database.sql("UPDATE a2a_db_state SET phase = 'contracted'")
    assert (await both(target)).keys() == {"several-stamps", "guard-missing", "import-needed"}

    await api.expand(target)
    await contract(target)
    assert (await both(target)).keys() == {"import-needed"}


@pytest.mark.engines("sqlite", "postgresql", "mysql")
async def test_1_0_rows_beside_0_3_are_a_blocker_with_a_remedy(database, target, old, stock, monkeypatch):
    await expanded(database, old, 300, messages=0)
    await migrate(target)
    stock.store(database.url).save({"id": "new", "contextId": "c", "status": {"state": "TASK_STATE_WORKING"}})
    monkeypatch.setattr(census, "_EXACT_UP_TO", 100)
    monkeypatch.setattr(census, "_SAMPLE", 3)

    assert (await both(target))["1.0-too-early"].level == "blocker"
    assert findings(await api.status(target))["1.0-too-early"].level == "blocker"
    assert [(await check(target, step)).safe for step in (None, "contract", "rollback")] == [False, True, True]

    assert (await rollback(target)).phase == "compat"
    assert "1.0-too-early" not in await both(target)
    assert old.store(database.url).get("new")["status"]["state"] == "working"


@pytest.mark.engines("postgresql")
async def test_row_security_is_found_before_the_switch(database, server, old):
    samples.fill(database, 2, old=old)
    grants = (
        "GRANT CREATE ON SCHEMA public TO {user}",
        *(f"ALTER TABLE {t} OWNER TO {{user}}" for t in ("tasks", PUSH)),
    )
    target = api.Target(server.create_user(database, *grants).url)
    database.sql("ALTER TABLE tasks ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    assert (await check(target)).safe
    await api.expand(target)

    finding = (await both(target))["row-security"]
    assert not (await check(target)).safe
    for command in (migrate, contract, rollback):
        with pytest.raises(api.GateRefusedError, match="BYPASSRLS"):
            await command(target)
    assert database.sql("SELECT phase FROM a2a_db_state") == [("expanded",)]

    database.sql(finding.remedy.partition("run: ")[2])
    assert (await contract(target)).tables["tasks"].changed == 2


@pytest.mark.parametrize("encrypted", [False, True])
async def test_a_woken_0_3_instance_is_refused_or_found(database, target, old, key, encrypted):
    [id] = await expanded(database, old, 1)
    woken, keys = old.store(database.url, encryption_key=key if encrypted else None), [key]
    woken.set_config(id, samples.push_config(id="hook"))
    await api.assign_owners(target, everyone="alice")
    await contract(target, encryption_keys=keys)

    if database.engine_name in ("sqlite", "postgresql") and not encrypted:
        before = everything(database)
        for config in (samples.push_config(1, id="hook"), samples.push_config(id="hook", authentication=None)):
            with pytest.raises(SdkError, match="a2a-db has contracted"):
                woken.set_config(id, config)
        with pytest.raises(SdkError):
            woken.save(samples.task(id=id))
        assert everything(database) == before
        return
    woken.set_config(id, samples.push_config(1, id="hook"))
    assert "import-unneeded" not in findings(await api.status(target))
    assert "import-needed" in findings(await check(target, encryption_keys=keys))
    assert (await contract(target, encryption_keys=keys)).tables[PUSH].changed == 1


@pytest.mark.engines("sqlite", "postgresql")
async def test_the_guard_lets_1_x_write_what_looks_like_0_3(database, target, old, stock):
    await expanded(database, old, 0)
    await contract(target)
    store, lookalike = stock.store(database.url), '"authentication":null "schemes":['
    for token in ("first", lookalike):
        store.set_config("t", {"id": "hook", "url": "https://hooks.invalid", "token": token})

    assert store.get_configs("t")[0]["token"] == lookalike
