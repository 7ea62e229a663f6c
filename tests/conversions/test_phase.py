"""The rolling stores' write format and heartbeats."""

import itertools
import re
from contextvars import ContextVar

import httpx
import pytest
from google.protobuf.json_format import MessageToDict
from sqlalchemy import event

from a2a_db import api
from a2a_db import conversions as ours
from a2a_db.conversions.rules import phase
from a2a_db.names import Phase
from a2a_db.records import instances
from a2a_db.records.state import PHASE_CACHE
from a2a_db.records.tables import AGENT_PRIVILEGES
from tests.conversions import agents
from tests.conversions.agents import ALICE, formats, new_config, new_task, set_phase
from tests.support.commands import CHECKOUT


@pytest.fixture
def written(clock):
    async def save_both(agent, database, after=PHASE_CACHE):
        clock.now += after
        await agent.tasks.save(new_task(), ALICE)
        await agent.configs.set_info("task", new_config(), ALICE)
        [(label, data)] = database.sql("SELECT protocol_version, config_data FROM push_notification_configs")
        return formats(database) | {label, "0.3" if b"schemes" in data else "1.0"}

    return save_both


def heartbeats(database):
    return database.sql("SELECT table_name, sdk_version, write_format, follows_phase FROM a2a_db_instances ORDER BY 1")


@pytest.mark.parametrize("make", [agents.rolling, agents.installed, agents.traced], ids=lambda make: make.__name__)
async def test_the_format_follows_the_phase(expanded, written, make):
    agent, version = make(expanded.engine()), ".".join(map(str, agents.SDK))
    for recorded, label in zip(Phase, ("0.3", "0.3", "1.0", "1.0", "0.3"), strict=True):
        set_phase(expanded, recorded.value)
        assert await written(agent, expanded) == {label}, recorded
        assert heartbeats(expanded) == [(name, version, label, True) for name in ("push_notification_configs", "tasks")]


@pytest.mark.engines("sqlite")
async def test_the_phase_is_cached(expanded, written):
    agent = agents.rolling(expanded.engine())
    await written(agent, expanded)
    set_phase(expanded, "contracted")
    assert await written(agent, expanded, after=0) == {"0.3"}
    assert await written(agents.rolling(expanded.engine()), expanded) == {"1.0"}


@pytest.mark.engines("sqlite")
async def test_a_function_that_is_passed_in_wins(expanded, written):
    set_phase(expanded, "contracted")
    engine, config_writer = expanded.engine(), ours.core_to_compat_push_notification_config_model
    agent = agents.Agent(
        ours.RollingTaskStore(engine, core_to_model_conversion=ours.core_to_compat_task_model),
        ours.RollingPushNotificationConfigStore(engine, core_to_model_conversion=config_writer),
    )
    assert await written(agent, expanded) == {"0.3"}
    assert [beat[2:] for beat in heartbeats(expanded)] == [("0.3", False)] * 2


@pytest.mark.engines("sqlite", "postgresql")
@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM a2a_db_state",
        "DROP TABLE a2a_db_state",
        "UPDATE a2a_db_state SET format_version = 99",
        "UPDATE a2a_db_state SET tasks_table = 'other', push_table = 'other'",
    ],
)
async def test_with_no_phase_it_writes_the_old_format(expanded, written, damage):
    set_phase(expanded, "contracted")
    agent = agents.rolling(expanded.engine())
    assert await written(agent, expanded) == {"1.0"}
    expanded.sql(damage)
    assert await written(agent, expanded) == {"0.3"}


@pytest.mark.engines("postgresql", "mysql", "mariadb")
async def test_an_agent_role_of_its_own(expanded, written, caplog):
    set_phase(expanded, "contracted")
    data = [f"GRANT SELECT, INSERT, UPDATE, DELETE ON {t} TO {{user}}" for t in ("tasks", "push_notification_configs")]
    own = [f"GRANT {', '.join(rights)} ON {table} TO {{user}}" for table, rights in AGENT_PRIVILEGES.items()]

    def agent_with(*grants):
        return agents.rolling(expanded.through(expanded.server.create_user(expanded, *grants).url).engine())

    bare = agent_with(*data)
    for _ in range(2):
        assert await written(bare, expanded) == {"0.3"}
    assert heartbeats(expanded) == []
    assert caplog.text.count("Run `a2a-db check`") == 2

    assert await written(agent_with(*data, *own), expanded) == {"1.0"}
    assert len(heartbeats(expanded)) == 2


async def test_heartbeats_are_bounded(expanded, monkeypatch):
    monkeypatch.setattr(instances, "BEAT_INTERVAL", 0)
    for number in range(3):
        expanded.sql(f"INSERT INTO a2a_db_instances VALUES ('{number}', 'tasks', 'p', '1', '0.3', true, '2020-01-01')")
    engine = expanded.engine()
    for _ in range(3):
        assert await ours.RollingTaskStore(engine).get("task", ALICE) is None
    assert len(heartbeats(expanded)) == 1


@pytest.mark.engines("postgresql", "mysql")
async def test_a_blocked_heartbeat_fails_no_request(expanded, written, monkeypatch, caplog, clock):
    monkeypatch.setattr(instances, "BEAT_INTERVAL", 0)
    agent = agents.rolling(expanded.engine())
    await written(agent, expanded)
    monkeypatch.setattr(phase, "_BEAT_TIMEOUT", 0.2)
    with expanded.open_transaction("UPDATE a2a_db_instances SET process = 'held'"):
        clock.now += PHASE_CACHE
        await agent.tasks.save(new_task(text="meanwhile"), ALICE)
        assert await agent.tasks.get("task", ALICE) == new_task(text="meanwhile")
    assert "cannot write a2a_db_instances" in caplog.text


@pytest.mark.engines("postgresql", "mysql")
async def test_a_dead_connection_does_not_change_the_format(expanded, written):
    set_phase(expanded, "contracted")
    agent = agents.rolling(expanded.engine())
    await written(agent, expanded)
    expanded.server.cut_connections(expanded)
    assert await written(agent, expanded) == {"1.0"}


@pytest.mark.engines("postgresql")
async def test_a_phase_that_comes_too_late_means_the_old_format_only_for_that_save(expanded, written, monkeypatch):
    set_phase(expanded, "contracted")
    agent = agents.rolling(expanded.engine())
    with monkeypatch.context() as patch, expanded.open_transaction("LOCK TABLE a2a_db_state"):
        patch.setattr(phase, "_READ_TIMEOUT", 0.1)
        assert await written(agent, expanded) == {"0.3"}
    assert await written(agent, expanded, after=0) == {"1.0"}


async def test_a_database_with_no_record_sees_no_failing_query_and_keeps_its_new_rows(database, stock, clock):
    stock.store(database.url, user="alice").save(MessageToDict(new_task("native")))
    engine, failures = database.engine(), []
    agent = agents.rolling(engine)
    await agent.tasks.initialize()
    await agent.configs.initialize()
    for watched in (False, True):
        if watched:
            event.listen(engine.sync_engine, "handle_error", failures.append)
        clock.now += PHASE_CACHE
        for task_id in ("native", f"new {watched}"):
            await agent.tasks.save(new_task(task_id, str(watched)), ALICE)
            await agent.configs.set_info(task_id, new_config(task_id), ALICE)
            assert await agent.configs.get_info(task_id, ALICE) == [new_config(task_id)]
        assert (formats(database, "native"), formats(database, f"new {watched}")) == ({"1.0"}, {"0.3"})
    assert failures == []


@pytest.mark.engines("postgresql")
async def test_each_tenant_is_written_in_its_own_phase(database, clock):
    """The third tenant's tables were made by the SDK, and it has no record at all."""
    tenant, expected = ContextVar("tenant"), {"early": "0.3", "late": "1.0", "fresh": "0.3"}
    for name in expected:
        database.sql(f"CREATE SCHEMA {name}")
    for name in ("early", "late"):
        await api.expand(api.Target(database.url, api.Tables(schema=name)))
    database.sql("UPDATE late.a2a_db_state SET phase = 'contracted'")
    database.sql("CREATE TABLE fresh.tasks (LIKE late.tasks INCLUDING ALL)")
    engine = database.engine()
    event.listen(engine.sync_engine, "begin", lambda c: c.exec_driver_sql(f"SET LOCAL search_path = {tenant.get()}"))
    store = ours.RollingTaskStore(engine, create_table=False)
    for text, name in itertools.product(("first", "second"), ("late", "early", "late", "fresh")):
        tenant.set(name)
        await store.save(new_task(text=text), ALICE)
        assert formats(database, table=f"{name}.tasks") == {expected[name]}, (text, name)


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("make", [agents.rolling, agents.with_functions], ids=lambda make: make.__name__)
async def test_an_instance_that_only_reads_reports_its_sender(expanded, make):
    agent = make(expanded.engine())
    async with httpx.AsyncClient() as client:
        ours.RollingPushNotificationSender(client, agent.configs, agent.tasks)
    await agent.tasks.get("task", ALICE)
    assert [beat[0] for beat in heartbeats(expanded)] == ["sender of tasks", *["tasks"] * (make is agents.rolling)]


@pytest.mark.engines("sqlite", "mariadb")
async def test_a_new_database_can_start_on_the_new_format(database, written):
    page = (CHECKOUT / "docs" / "stores.md").read_text()
    for command in re.search(r"`(a2a-db --create && .*?)`", page)[1].split(" && "):
        database.cli(*command.split()[1:]).check()
    assert await written(agents.rolling(database.engine()), database) == {"1.0"}
