"""The README and the runbooks, run on a database that 0.3 filled, with their output compared."""

import pytest
from cryptography.fernet import Fernet

from a2a_db import api
from a2a_db.conversions import RollingTaskStore
from tests.conversions.conftest import install_lasts_one_test  # noqa: F401
from tests.docs.reader import Reader
from tests.support import samples, sdk
from tests.support.agents import new_agent, old_agents, serve  # noqa: F401

pytestmark = pytest.mark.engines("postgresql")
SINGLE_INSTANCE = "A single instance, with a restart"


@pytest.fixture
async def agents(database, serve, old_agents):  # noqa: F811
    """A real agent for each that the pages name."""
    return {
        "--old-agent http://agent.internal:8000": f"--old-agent {old_agents}",
        "http://agent.internal:8000": await serve(new_agent()),
        "http://canary.internal:8000": await serve(new_agent(RollingTaskStore(database.engine()))),
    }


@pytest.fixture
def reader(database, old, tmp_path, agents):
    key = Fernet.generate_key().decode()
    samples.fill(database, 900, old=old)
    store = old.store(database.url, encryption_key=key)
    for number in range(100):
        store.save(samples.task(number, id=f"task-{number}"))
        store.set_config(f"task-{number}", samples.push_config(number))
    store.close()
    database.sql(
        "UPDATE tasks SET metadata = json_build_object('adk_user_id', CASE WHEN n % 2 = 0 THEN 'alice' ELSE 'bob' END)"
        " FROM (SELECT id, row_number() OVER (ORDER BY id) n FROM tasks) numbered WHERE numbered.id = tasks.id"
    )
    (tmp_path / "owners.csv").write_text("task_id,owner\ntask-1,alice\n")
    return Reader(database, tmp_path, agents, key)


def labels(database):
    return {label for (label,) in database.sql("SELECT protocol_version FROM tasks")}


async def test_zero_downtime_and_rollback(reader, database, old):
    await reader.follow("docs/zero-downtime.md", until=SINGLE_INSTANCE)
    assert labels(database) == {"1.0"}
    await reader.follow("docs/rollback.md")
    assert old.store(database.url).get("task-1")["history"] == samples.task(1, id="task-1")["history"]


async def test_readme(reader, database):
    await reader.follow("README.md")
    assert labels(database) == {"1.0"}


async def test_single_instance(reader, database):
    await reader.follow("docs/zero-downtime.md", SINGLE_INSTANCE)
    assert labels(database) == {"0.3"}


async def test_api_stores_and_owners(reader, database):
    await api.expand(api.Target(database.url))
    await reader.follow("docs/stores.md")
    await reader.follow("docs/owners.md")
    database.sql("DELETE FROM push_notification_configs")
    await reader.follow("docs/python-api.md", until="Alembic")
    assert labels(database) == {None, "0.3"}


async def test_recovery(reader, database):
    sdk.sdk_cli(sdk.STOCK, database.url, "--tasks-table", "mistyped").check()
    database.sql("""UPDATE tasks SET status = '{"state": "TASK_STATE_WORKING"}' WHERE id = 'task-1'""")
    await reader.follow("docs/troubleshooting.md")
    assert labels(database) == {None, "0.3"}
