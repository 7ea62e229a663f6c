"""What users have added to the SDK's tables keeps its values, or is named before the first write."""

import pytest

from a2a_db import api
from tests.journey.steps import PUSH, check, contract, everything, expanded, findings, labels, migrate, rollback
from tests.matrix.access import DOCUMENTED
from tests.support import samples

LONG_AGO = "2020-01-02 03:04:05"
STAMP = f"ALTER TABLE {{}} ADD COLUMN touched TIMESTAMP NULL DEFAULT '{LONG_AGO}'"


def add_trigger(database, postgresql=None, mysql=None, sqlite=None):
    """Each is the body, or for SQLite all that follows the trigger's name."""
    if database.engine_name == "postgresql":
        database.sql(f"CREATE FUNCTION on_update() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {postgresql} END $$")
        database.sql("CREATE TRIGGER mine BEFORE UPDATE ON tasks FOR EACH ROW EXECUTE FUNCTION on_update()")
    elif database.engine_name == "sqlite":
        database.sql(f"CREATE TRIGGER mine {sqlite}")
    else:
        database.sql(f"CREATE TRIGGER mine BEFORE UPDATE ON tasks FOR EACH ROW {mysql}")


def stamps(database, table="tasks"):
    return {str(stamp) for (stamp,) in database.sql(f"SELECT touched FROM {table}")}


async def every_command(target, **options):
    await migrate(target, **options)
    await api.assign_owners(target, api.BatchOptions(**options), everyone="alice", overwrite=True)
    await contract(target, **options)
    await rollback(target, **options)


@pytest.mark.engines("mysql", "mariadb")
async def test_on_update_current_timestamp_keeps_its_value(database, target, old):
    [id, *_] = await expanded(database, old, 5, "svc")
    old.store(database.url).set_config(id, samples.push_config())
    for table in ("tasks", PUSH):
        database.sql(f"{STAMP.format(table)} ON UPDATE CURRENT_TIMESTAMP")

    await every_command(target)

    assert stamps(database) == stamps(database, PUSH) == {LONG_AGO}


async def test_a_trigger_that_sets_a_column_is_refused_unless_it_is_allowed(database, target, old):
    await expanded(database, old, 5, "svc")
    database.sql(STAMP.format("tasks"))
    add_trigger(
        database,
        "NEW.touched := now(); RETURN NEW;",
        "SET NEW.touched = NOW()",
        "AFTER UPDATE ON tasks BEGIN UPDATE tasks SET touched = datetime() WHERE id = NEW.id; END",
    )
    before = everything(database)["tasks"]

    assert "mine on tasks sets touched" in findings(await check(target, "migrate"))["trigger-sets-columns"].message
    for command in (migrate, contract, rollback, lambda target: api.assign_owners(target, everyone="alice")):
        with pytest.raises(api.NotSafeError, match=r"(?s)--allow-triggers.*Nothing was changed"):
            await command(target)
    assert (everything(database)["tasks"], (await api.status(target)).phase) == (before, "expanded")

    await every_command(target, allow_triggers=True)
    assert LONG_AGO not in stamps(database)


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_a_trigger_can_pass_over_our_updates(database, target, old):
    await expanded(database, old, 5, "svc")
    database.sql(STAMP.format("tasks"))
    add_trigger(
        database,
        "IF current_setting('a2a_db.writing', true) IS DISTINCT FROM 'on'"
        " THEN NEW.touched := now(); END IF; RETURN NEW;",
        "IF @a2a_db_writing IS NULL THEN SET NEW.touched = NOW(); END IF",
    )

    await every_command(target)

    assert stamps(database) == {LONG_AGO}
    database.sql("UPDATE tasks SET context_id = 'live'")
    assert LONG_AGO not in stamps(database)


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_a_change_that_the_triggers_text_does_not_show_undoes_the_batch(database, target, old):
    await expanded(database, old, 5, "svc")
    database.sql(STAMP.format("tasks"))
    if database.engine_name != "postgresql":
        database.sql("CREATE PROCEDURE stamp(OUT moment TIMESTAMP) SET moment = NOW()")
    add_trigger(
        database, "RETURN json_populate_record(NEW, json_build_object('touched', now()));", "CALL stamp(NEW.touched)"
    )

    with pytest.raises(api.NotSafeError, match="A trigger on tasks changed"):
        await migrate(target)

    assert (stamps(database), labels(database)) == ({LONG_AGO}, {None: 5})


async def test_a_trigger_that_suppresses_updates_is_named(database, target, old):
    await expanded(database, old, 5, "svc")
    add_trigger(
        database,
        "RETURN NULL;",
        "SET NEW.protocol_version = OLD.protocol_version",
        "BEFORE UPDATE ON tasks BEGIN SELECT RAISE(IGNORE); END",
    )

    with pytest.raises(api.NotSafeError, match="The trigger mine on tasks"):
        await contract(target)
    with pytest.raises(api.NotSafeError, match="undid the update"):
        await migrate(target, allow_triggers=True)

    assert (labels(database), (await api.status(target)).phase) == ({None: 5}, "expanded")


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize("body", ["SET NEW.touched = NOW()", "SET NEW.protocol_version = OLD.protocol_version"])
async def test_a_trigger_that_the_role_cannot_see_undoes_the_batch(database, old, body):
    await expanded(database, old, 5, "svc")
    if "touched" in body:
        database.sql(STAMP.format("tasks"))
    add_trigger(database, mysql=body)
    role = database.server.create_user(database, f"GRANT {DOCUMENTED} ON {{database}}.* TO {{user}}")
    before = everything(database)["tasks"]

    with pytest.raises(api.NotSafeError, match="A trigger on tasks"):
        await migrate(api.Target(role.url))
    assert everything(database)["tasks"] == before


async def test_a_trigger_that_only_keeps_a_log_is_no_obstacle(database, target, old):
    await expanded(database, old, 5)
    database.sql(STAMP.format("tasks"))
    database.sql("CREATE TABLE log (id VARCHAR(36))")
    log = "INSERT INTO log VALUES (NEW.id)"
    add_trigger(database, f"{log}; RETURN NEW;", log, f"AFTER UPDATE ON tasks BEGIN {log}; END")

    assert (await contract(target)).exit_code == 0
    assert (stamps(database), database.sql("SELECT count(*) FROM log")) == ({LONG_AGO}, [(5,)])


STATE = {"postgresql": "status ->> 'state'", "sqlite": "json_extract(status, '$.state')"}


async def test_what_reads_the_state_names_is_named(database, target, old):
    await expanded(database, old, 3)
    state = STATE.get(database.engine_name, "json_unquote(json_extract(status, '$.state'))")
    stored = "STORED" if database.engine_name == "postgresql" else "VIRTUAL"
    database.sql(f"ALTER TABLE tasks ADD COLUMN phase_name VARCHAR(40) GENERATED ALWAYS AS ({state}) {stored}")
    database.sql("CREATE VIEW finished AS SELECT id FROM tasks WHERE phase_name = 'completed'")
    database.sql(f"CREATE VIEW both_ways AS SELECT id FROM tasks WHERE {state} IN ('failed', 'TASK_STATE_FAILED')")
    database.sql("CREATE VIEW contexts AS SELECT context_id FROM tasks")
    named = ["generated column phase_name", "view finished"]
    if database.engine_name != "mariadb":
        partial = f"(id) WHERE {state} = 'working'"
        key = f"((CAST({state} AS CHAR(40))))" if database.engine_name == "mysql" else partial
        database.sql(f"CREATE INDEX running ON tasks {key}")
        named.append("index running")

    result = await check(target, "contract")

    messages = [finding.message for finding in result.findings if finding.code == "depends-on-format"]
    assert sorted(message.split(", the ")[1].split(" would")[0] for message in messages) == sorted(named)
    assert result.safe
    assert (await contract(target)).exit_code == 0


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_a_check_on_the_state_names_stops_contract_before_the_switch(database, target, old):
    await expanded(database, old, 3)
    state = STATE.get(database.engine_name, "json_unquote(json_extract(status, '$.state'))")
    database.sql(f"ALTER TABLE tasks ADD CONSTRAINT known CHECK ({state} <> 'unknown' AND length({state}) < 15)")

    with pytest.raises(api.NotSafeError, match="check constraint known"):
        await contract(target)
    assert (await api.status(target)).phase == "expanded"
