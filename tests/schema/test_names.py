"""Schemas, and names that need quoting or shortening."""

import pytest

from a2a_db import api
from a2a_db.names import PLACEHOLDER_OWNER
from tests.schema.helpers import PUSH, assert_complete, describe, owners, target
from tests.support import samples

HOSTILE = "a'b\"c`d %s 5% :e \\f; --g$$"
LONG = "long_" * 12
NAMES = {"mixed case": ("AgentTasks", "order"), "long": (f"{LONG}t", f"{LONG}p"), "hostile": (HOSTILE, f"é{HOSTILE}")}


def rename(database, table, name):
    mark = "`" if database.engine_name in ("mysql", "mariadb") else '"'
    database.sql(f"ALTER TABLE {table} RENAME TO {mark}{name.replace(mark, mark * 2)}{mark}")
    return f"{mark}{name.replace(mark, mark * 2)}{mark}"


@pytest.mark.parametrize("names", NAMES)
async def test_there_and_back_by_command_and_by_script(database, ids, names):
    tasks, push = NAMES[names]
    quoted = rename(database, "tasks", tasks)
    rename(database, PUSH, push)
    place, owner = target(database, tasks, push, deadline=5), f"Zoë {HOSTILE}"

    await api.expand(place, legacy_owner=owner)
    assert owners(database, quoted) == {owner}
    assert (await api.expand(place, legacy_owner=owner)).changes == []
    assert len((await api.expand(place, legacy_owner=HOSTILE)).changes) == 2
    assert (await api.expand(place, legacy_owner=HOSTILE)).changes == []
    database.run_script(await api.downgrade_script(place, force=True))
    assert f"column {tasks}.owner" in (await api.current(place)).missing

    database.run_script(await api.expand_script(place, legacy_owner=owner))
    assert owners(database, quoted) == {owner}
    await assert_complete(place)
    await api.downgrade(place, force=True)
    assert len(database.sql(f"SELECT * FROM {quoted}")[0]) == 7


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("options", [{"tasks": "t" * 64}, {"tasks": ""}, {"tasks": "a\nb"}, {"push": "tasks"}])
async def test_impossible_names_are_wrong_usage(database, options):
    with pytest.raises(api.UsageError):
        await api.expand(target(database, **options))
    assert await describe(database) == {}


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("way", ["option", "url", "database"])
async def test_a_schema_of_its_own(database, ids, way):
    database.sql('CREATE SCHEMA "Agent"')
    for table in ("tasks", PUSH):
        database.sql(f'ALTER TABLE {table} SET SCHEMA "Agent"')
    with pytest.raises(api.A2ADBError, match=r"Agent\.tasks.*--schema"):
        await api.expand(target(database))
    place = {
        "option": target(database, schema="Agent"),
        "url": api.Target(f"{database.url}?options=-csearch_path%3Dpublic,%22Agent%22"),
        "database": target(database),
    }[way]
    if way == "database":
        database.sql(f'ALTER DATABASE {database} SET search_path = "Agent"')
    await api.expand(place)
    await assert_complete(place)
    assert owners(database, '"Agent".tasks') == {PLACEHOLDER_OWNER}
    assert await describe(database, "public") == {}


@pytest.mark.engines("mysql", "mariadb")
async def test_another_database_as_the_schema(database, other, old):
    samples.fill(other, 1, old=old)
    place = target(database, schema=other.name)
    await api.expand(place)
    await assert_complete(target(other))
    await api.downgrade(place)
    assert not (await api.current(target(other))).ready
    assert await describe(database) == {}
