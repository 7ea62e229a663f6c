"""Roles with no more than the documented privileges."""

import pytest

from a2a_db import api
from tests.schema.helpers import PUSH, SERVERS, assert_complete, assert_refused, describe, target, without_stamp
from tests.support import samples

BATCH, GATE = api.BatchOptions(workers=1), api.GateOptions(quiet_period=0, yes=True)
ON_SCHEMA = "GRANT USAGE, CREATE ON SCHEMA public TO {user}"
ON_DATABASE = "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, LOCK TABLES ON {database}.* TO {user}"


@pytest.mark.engines(*SERVERS)
async def test_two_operators_take_turns_through_the_journey(database, ids):
    grants = [ON_DATABASE]
    if database.engine_name == "postgresql":
        handing_over = (f"ALTER TABLE {table} OWNER TO {{user}}" for table in ("tasks", PUSH))
        owner = database.server.create_user(database, ON_SCHEMA, *handing_over)
        grants = [ON_SCHEMA, f"GRANT {owner.name} TO {{user}}"]
    one, two = (api.Target(database.server.create_user(database, *grants).url) for _ in range(2))
    plain = await describe(database)

    await api.expand(one)
    await assert_complete(two)
    await api.migrate(two, BATCH)
    await api.contract(one, BATCH, GATE)
    assert database.sql("SELECT DISTINCT protocol_version FROM tasks") == [("1.0",)]
    assert (await api.expand(two)).changes == []
    assert database.sql("SELECT phase FROM a2a_db_state") == [("contracted",)]
    await api.rollback(two, BATCH, GATE)
    await api.downgrade(two)
    assert await without_stamp(database) == plain


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("by_script", [False, True])
async def test_the_agents_role_can_use_the_new_tables(database, ids, old, by_script):
    database.sql(f"DROP TABLE {PUSH}")
    agent = database.server.create_user(database, "GRANT SELECT, INSERT, UPDATE, DELETE ON tasks TO {user}")
    reader = database.server.create_user(database, "GRANT SELECT ON tasks TO {user}")
    if by_script:
        database.run_script(await api.expand_script(target(database)))
    else:
        await api.expand(target(database))

    await assert_complete(api.Target(agent.url))
    old.store(agent.url).set_config(ids[0], samples.push_config())
    async with database.through(agent.url).engine().begin() as connection:
        for statement in (
            "INSERT INTO task_events (task_id, task_version, event_data) VALUES ('t', 1, 'x')",
            "INSERT INTO task_versions (task_id, version) VALUES ('t', 1)",
            "DELETE FROM a2a_db_instances",
        ):
            await connection.exec_driver_sql(statement)
    granted = "SELECT DISTINCT table_name FROM information_schema.table_privileges WHERE grantee = :role"
    assert database.sql(granted, role=reader.name) == [("tasks",)]
    assert ("a2a_db_originals",) not in database.sql(granted, role=agent.name)


@pytest.mark.engines(*SERVERS)
async def test_a_role_that_may_not_alter_is_told_so(database, ids):
    user = database.server.create_user(database, *(f"GRANT SELECT ON {name} TO {{user}}" for name in ("tasks", PUSH)))
    assert "GRANT" in (await assert_refused(api.Target(user.url), api.expand, "privileges")).remedy


@pytest.mark.engines(*SERVERS)
async def test_migrate_needs_only_rights_on_rows_and_a_pipeline_only_reads(database, ids):
    await api.expand(target(database))
    tables = (await describe(database)).keys()
    writer, reader = (
        api.Target(database.server.create_user(database, *(f"GRANT {rights} ON {t} TO {{user}}" for t in tables)).url)
        for rights in ("SELECT, INSERT, UPDATE, DELETE", "SELECT")
    )

    assert (await api.expand(reader)).changes == []
    await assert_refused(reader, api.migrate, "privileges")
    await api.migrate(writer, BATCH)
    await assert_refused(writer, api.contract, "privileges", gate=GATE)
