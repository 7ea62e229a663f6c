"""Several agents in one database, and options from the environment."""

import sys

import pytest

from a2a_db import api
from tests.journey.steps import PUSH, check, contract, everything, findings, labels
from tests.support import samples
from tests.support.commands import run


@pytest.fixture
def billing(database, old):
    """A second agent beside the usual one. Its push config table is not named."""
    samples.fill(database, 2, old=old)
    store = old.store(database.url, tasks_table="billing_tasks", push_table="billing_push").initialize()
    store.save(samples.task(id="bill"))
    store.set_config("bill", samples.push_config())
    return api.Target(database.url, api.Tables("billing_tasks"))


def named(database):
    return api.Target(database.url, api.Tables("billing_tasks", "billing_push"))


@pytest.mark.engines("sqlite", "postgresql", "mysql")
async def test_a_push_table_is_never_guessed_and_never_typed_twice(database, target, billing):
    await api.expand(target)
    with pytest.raises(api.A2ADBError, match=f"Any of {PUSH}, billing_push could be"):
        await api.expand(billing)

    await api.expand(named(database))
    assert (await api.expand(billing)).changes == []
    assert (await api.current(billing)).ready
    await contract(billing)
    assert labels(database, "billing_push") == {"1.0": 1}
    assert not (await api.status(target)).guarded

    database.sql("DELETE FROM a2a_db_state WHERE tasks_table = 'billing_tasks'")
    assert not (await api.current(billing)).ready


@pytest.mark.engines("sqlite", "postgresql")
async def test_the_move_is_not_complete_while_another_agent_is_behind(database, target, billing):
    await api.expand(target, legacy_owner="svc")
    await contract(target)

    assert "billing_tasks" in findings(await api.status(target))["other-agents"].message
    assert "but not billing_tasks" in (await check(target)).next_step
    advice = (await api.status_of_all(target)).next_step
    assert "--tasks-table billing_tasks --push-notification-configs-table NAME`" in advice

    await api.expand(named(database), legacy_owner="svc")
    assert "but not billing_tasks" in (await check(target)).next_step
    await contract(billing)
    assert "complete" in (await check(target)).next_step


@pytest.mark.engines("postgresql", "mariadb")
async def test_all_agents_in_every_schema_that_the_role_sees(database, server, target, billing):
    tenant = f"{database.name}_tenant"
    like = "(LIKE tasks INCLUDING ALL)" if database.engine_name == "postgresql" else "LIKE tasks"
    database.sql(f"CREATE SCHEMA {tenant}")
    try:
        database.sql(f"CREATE TABLE {tenant}.tasks {like}")
        await api.expand(api.Target(database.url, api.Tables(schema=tenant)), create=True)
        grant = "GRANT SELECT ON ALL TABLES IN SCHEMA public TO {user}"
        grants = [grant] if like.startswith("(") else [f"GRANT SELECT ON {d}.* TO {{user}}" for d in (database, tenant)]
        agents = (await api.status_of_all(api.Target(server.create_user(database, *grants).url))).agents
    finally:
        database.sql(f"DROP SCHEMA {tenant}" + " CASCADE" * (database.engine_name == "postgresql"))

    found = {(a.schema == tenant, a.tasks_table): a for a in agents}
    assert found.keys() == {(False, "tasks"), (False, "billing_tasks"), (True, "tasks")}
    assert found[False, "tasks"].status.tables["tasks"].rows == 2
    assert list(found[False, "billing_tasks"].status.tables) == ["billing_tasks"]
    if database.engine_name == "postgresql":
        assert "permission denied" in found[True, "tasks"].error
    else:
        assert found[True, "tasks"].status.phase == "expanded"


@pytest.mark.engines("sqlite")
def test_options_and_the_url_from_the_environment(database, billing, tmp_path):
    (tmp_path / "url").write_text(f"{database.url}\n")
    environment = {
        "DATABASE_URL_FILE": str(tmp_path / "url"),
        "A2A_DB_TASKS_TABLE": "billing_tasks",
        "A2A_DB_PUSH_NOTIFICATION_CONFIGS_TABLE": "billing_push",
        "A2A_DB_JSON": "true",
        "A2A_DB_SCHEMA": "",
    }

    def a2a_db(*args, **more):
        return run(sys.executable, "-m", "a2a_db", *args, env=environment | more)

    assert list(a2a_db("status").json["tables"]) == ["billing_tasks", "billing_push"]
    assert "--tasks-table tasks`" in a2a_db("--tasks-table", "tasks", "status").json["next_step"]
    assert a2a_db("status", A2A_DB_DEADLINE="soon").code == 2
    assert "Unset one" in a2a_db("status", DATABASE_URL=database.url).stderr
    mistaken = a2a_db("status", DATABASE_URL_FILE="postgresql://me:hunter2@127.0.0.1/x")
    assert (mistaken.code, "hunter2" in mistaken.output) == (2, False)


@pytest.mark.engines("sqlite", "postgresql")
@pytest.mark.parametrize("last_step", ["downgrade", "cleanup"])
async def test_the_step_that_forgets_the_pairing_does_not_need_it_typed(database, target, billing, last_step):
    await api.expand(target, legacy_owner="svc")
    await api.expand(named(database), legacy_owner="svc")
    if last_step == "cleanup":
        database.sql("DELETE FROM billing_push")
        await contract(target)
        await contract(billing)

    result = await (api.cleanup(billing, yes=True) if last_step == "cleanup" else api.downgrade(billing, force=True))

    assert result.changes
    assert database.sql("SELECT tasks_table FROM a2a_db_state") == [("tasks",)]


@pytest.mark.engines("sqlite")
async def test_a_remedy_in_json_is_for_the_agent_that_was_asked_about(database, billing):
    await api.expand(named(database))
    database.sql("UPDATE billing_tasks SET protocol_version = '1.0'")

    status = database.cli("status", "--json", "--tasks-table", "billing_tasks").json
    refusal = database.cli("cleanup", "--json", "--tasks-table", "billing_tasks").json

    assert "`a2a-db rollback --tasks-table billing_tasks`" in status["findings"][0]["remedy"]
    assert status["next_step"].startswith("Clear the blockers")
    for text in (refusal["error"], str(refusal["findings"])):
        assert "`a2a-db owners assign --from-csv FILE --tasks-table billing_tasks`" in text


async def test_the_tables_of_the_javascript_sdk_are_refused_by_name(database, target, old):
    def create(table, key, others):
        columns = ", ".join(f"{name} VARCHAR(36) NOT NULL" for name in ("tenant", "owner", *key))
        rest = ", ".join(f"{name} TEXT" for name in (*others, "protocol_version"))
        database.sql(f"CREATE TABLE {table} ({columns}, {rest}, PRIMARY KEY (tenant, owner, {', '.join(key)}))")

    create("tasks", ["id"], ["context_id", "status_state", "status", "artifacts", "history", "metadata"])
    create(PUSH, ["task_id", "config_id"], ["config_data"])
    old.store(database.url, tasks_table="python_tasks", push_table="python_push").initialize()
    before = everything(database)

    for aim, table in ((target, "tasks"), (api.Target(database.url, api.Tables("python_tasks")), PUSH)):
        for command in (api.expand, api.status, contract):
            with pytest.raises(api.A2ADBError, match=f"The table {table} is the JavaScript SDK's"):
                await command(aim)
    assert everything(database) == before
