import pytest

from a2a_db import api
from tests.support import samples


@pytest.fixture
def target(database):
    return api.Target(database.url, deadline=20)


@pytest.fixture
async def agent(database, old, target):
    """A 0.3 store on an expanded database: tasks t0 to t5, in pairs by context, each with a push config."""
    store = old.store(database.url).initialize()
    for number in range(6):
        store.save(samples.task(number, id=f"t{number}", context_id=f"c{number // 2}"))
        store.set_config(f"t{number}", samples.push_config(number))
    await api.expand(target)
    return store


@pytest.fixture
def owners(database):
    """The owner of each task that has one."""

    def read(table="tasks"):
        key = "id" if table == "tasks" else "task_id"
        rows = database.sql(f"SELECT {key}, owner FROM {table}")
        return {task_id: owner for task_id, owner in rows if owner not in (None, "legacy_v03_no_user_info")}

    return read
