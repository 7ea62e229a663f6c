"""The rolling stores: their arguments, statements and connections."""

import asyncio
import cProfile
import inspect
import traceback
import uuid

import pytest
from a2a.server.tasks import DatabasePushNotificationConfigStore, DatabaseTaskStore
from a2a.utils.errors import TaskNotFoundError
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from a2a_db import api
from a2a_db import conversions as ours
from a2a_db.conversions.rules import stock
from a2a_db.conversions.rules.state import state_of
from tests.conversions import agents
from tests.conversions.agents import ALICE, BOB, formats, new_config, new_task

SECRET = "s3cret"


@pytest.mark.parametrize(
    ("rolling", "sdk"),
    [
        (ours.RollingTaskStore, DatabaseTaskStore),
        (ours.RollingPushNotificationConfigStore, DatabasePushNotificationConfigStore),
    ],
)
def test_the_arguments_are_the_sdks(rolling, sdk):
    def arguments(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    assert issubclass(rolling, sdk)
    assert arguments(rolling) == [*arguments(sdk), ("enforce_owners", inspect.Parameter.KEYWORD_ONLY, True)]


async def use(agent, task_id="task"):
    for words in ("first", "second 'x' \\ %s :a é 🙂"):
        await agent.tasks.save(new_task(task_id, words), ALICE)
        await agent.configs.set_info(task_id, new_config(task_id, url=words), ALICE)
        assert await agent.tasks.get(task_id, ALICE) == new_task(task_id, words)
        assert await agent.configs.get_info(task_id, ALICE) == [new_config(task_id, url=words)]
    # Before 1.3.0 the SDK's own status filter misses 0.3 rows.
    filters = agents.SDK >= (1, 3) or stock.is_stock(agent.tasks, state_of(agent.tasks))
    assert task_id in await agent.listed(ALICE, status="TASK_STATE_WORKING" if filters else None)


@pytest.mark.parametrize(
    "make", [agents.with_functions, agents.with_readers, agents.rolling, agents.installed], ids=lambda m: m.__name__
)
async def test_a_stock_store_needs_no_session_for_a_turn_and_leaves_the_pool_as_it_was(expanded, make, clock):
    engine = expanded.engine(pool_size=1, max_overflow=0)
    agent = make(engine)
    await use(agent)
    calls = cProfile.Profile()
    with calls:
        for task_id in ("task", "new"):
            await agent.tasks.save(new_task(task_id), ALICE)
            assert await agent.tasks.get(task_id, ALICE) == new_task(task_id)
    assert not {Session.merge.__code__, Session.execute.__code__} & {entry.code for entry in calls.getstats()}

    async with engine.connect() as connection:
        await connection.execute(text("DELETE FROM tasks"))
        await connection.rollback()
    assert len(expanded.sql("SELECT id FROM tasks")) == 2


@pytest.mark.engines("sqlite")
async def test_the_owner_resolver_and_a_reader_function_are_used(expanded):
    def shouting(model):
        task = ours.task_model_to_core(model)
        task.context_id = f"{model.owner} {model.protocol_version} {model.last_updated:%Y}".upper()
        return task

    store = ours.RollingTaskStore(expanded.engine(), False, "tasks", lambda _: "team", None, shouting)
    await store.save(new_task(), ALICE)
    assert (await store.get("task", BOB)).context_id == "TEAM 0.3 2025"


async def test_a_database_that_is_not_expanded_says_what_to_run(database, old):
    old.store(database.url).initialize()
    agent = agents.rolling(database.engine())
    for call in (
        lambda: agent.tasks.save(new_task(text=SECRET), ALICE),
        lambda: agent.tasks.get("task", ALICE),
        lambda: agent.listed(ALICE),
        lambda: agent.tasks.delete("task", ALICE),
        lambda: agent.configs.set_info("task", new_config(url=SECRET), ALICE),
        lambda: agent.configs.get_info("task", ALICE),
    ):
        with pytest.raises(api.A2ADBError, match="Run `a2a-db` on this database") as raised:
            await call()
        assert SECRET not in "".join(traceback.format_exception(raised.value))
    await api.expand(api.Target(database.url))
    await use(agent)


@pytest.mark.engines("postgresql")
async def test_a_refused_save_quotes_no_content(expanded, make_agent):
    expanded.sql("ALTER TABLE tasks ADD CHECK (id <> 'task')")
    with pytest.raises(DBAPIError, match="check constraint") as raised:
        await make_agent(expanded.engine()).tasks.save(new_task(text=SECRET), ALICE)
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.engines("postgresql")
async def test_schema_translate_map(database, make_agent):
    database.sql('CREATE SCHEMA "Agent"')
    await api.expand(api.Target(database.url, api.Tables(schema="Agent")))
    database.sql("""UPDATE "Agent".a2a_db_state SET phase = 'contracted'""")
    await use(make_agent(database.engine(execution_options={"schema_translate_map": {None: "Agent"}})))
    follows = make_agent is not agents.with_functions
    assert formats(database, table='"Agent".tasks') == {"1.0" if follows else "0.3"}
    assert len(database.sql('SELECT 1 FROM "Agent".a2a_db_instances')) == 2 * follows


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("name", [str, lambda: f"s{uuid.uuid4().hex}"], ids=["unnamed", "unique"])
async def test_pgbouncer(expanded, name):
    agents.set_phase(expanded, "contracted")
    options = {"statement_cache_size": 0, "prepared_statement_cache_size": 0, "prepared_statement_name_func": name}
    with expanded.server.pgbouncer(expanded, default_pool_size=3) as url:
        agent = agents.rolling(expanded.through(url).engine(connect_args=options))
        await asyncio.gather(*(use(agent, f"task {number}") for number in range(8)))
        await agent.tasks.engine.dispose()
    assert formats(expanded, "task 7") == {"1.0"}


async def test_callers_may_save_a_new_row_at_once(expanded):
    agent = agents.rolling(expanded.engine())
    await use(agent, "first")
    await asyncio.gather(*(agent.tasks.save(new_task(), ALICE) for _ in range(4)))
    await asyncio.gather(*(agent.configs.set_info("task", new_config(), ALICE) for _ in range(4)))
    assert await agent.tasks.get("task", ALICE) == new_task()
    assert await agent.configs.get_info("task", ALICE) == [new_config()]


@pytest.mark.engines("postgresql", "mysql")
async def test_a_connection_that_is_lost_or_interrupted_is_not_used_again(expanded, clock):
    agent = agents.rolling(expanded.engine(pool_size=1, max_overflow=0))
    await use(agent)
    expanded.server.cut_connections(expanded)
    with pytest.raises(DBAPIError) as raised:
        await agent.tasks.get("task", ALICE)
    assert raised.value.connection_invalidated
    await use(agent)

    with expanded.open_transaction("UPDATE tasks SET kind = 'held'"), pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(agent.tasks.save(new_task(), ALICE), 0.3)
    await use(agent)


async def test_a_store_sees_what_others_commit_and_holds_no_transaction(expanded, clock):
    agent, other = (agents.rolling(expanded.engine(pool_size=1, max_overflow=0)) for _ in range(2))
    for words in "abc":
        assert await agent.tasks.get("absent", ALICE) is None
        await other.tasks.save(new_task(text=words), ALICE)
        assert await agent.tasks.get("task", ALICE) == new_task(text=words)
        with pytest.raises(TaskNotFoundError):
            await agent.tasks.save(new_task(), BOB)
    expanded.sql("ALTER TABLE tasks ADD COLUMN more INTEGER")
    await use(agent)
