"""`--sql`, under each engine's own client."""

import asyncio

import pytest

from a2a_db import api
from tests.schema.helpers import FIRST, SERVERS, assert_complete, describe, stamps, target, until, without_stamp
from tests.support import samples

RETRYING = {
    "postgresql": "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'",
    "mysql": "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User sleep'",
}
RETRYING["mariadb"] = RETRYING["mysql"]


@pytest.mark.parametrize("revisions", [["head"], [f"base:{FIRST}", f"{FIRST}:head"]], ids=["looking", "unseen"])
async def test_scripts_do_what_the_commands_do(database, other, ids, old, revisions):
    samples.fill(other, 1, old=old)
    await api.expand(target(other))
    plain = await describe(database)
    # With no look at the server, only the URL tells MariaDB from MySQL.
    place = api.Target(f"{database.engine_name}://{database.url.partition('://')[2]}")
    scripts = [await api.expand_script(place, revision) for revision in revisions]
    assert await describe(database) == plain
    for script in scripts:
        database.run_script(script)
    assert await describe(database) == await describe(other)
    await assert_complete(target(database))
    assert "nothing to do" in await api.expand_script(target(database))

    database.run_script(await api.downgrade_script(place, "head:base" if revisions[1:] else "base"))
    left = await without_stamp(database)
    assert {name: table for name, table in left.items() if not name.startswith("a2a_db_")} == plain
    assert stamps(database) == []


async def test_the_downgrade_script_stops_at_10_rows(database, ids):
    await api.expand(target(database))
    expanded, script = await describe(database), await api.downgrade_script(target(database))
    database.sql("UPDATE tasks SET protocol_version = '1.0' WHERE id = :id", id=ids[0])
    with pytest.raises(RuntimeError, match="run_a2a_db_rollback_first"):
        database.run_script(script)
    assert await describe(database) == expanded
    with pytest.raises(api.GateRefusedError):
        await api.downgrade_script(target(database), force=True)


@pytest.mark.engines(*SERVERS)
async def test_scripts_let_traffic_pass_while_they_wait_for_a_transaction(database, ids, old):
    store = old.store(database.url)
    for write, ready in ((api.expand_script, True), (api.downgrade_script, False)):
        script = await write(target(database))
        with database.open_transaction("SELECT * FROM tasks"):
            running = asyncio.ensure_future(asyncio.to_thread(database.run_script, script))
            await until(lambda: database.sql(RETRYING[database.engine_name]), running)
            with store.traffic(1) as traffic:
                assert not running.done()
        await running
        assert traffic.acknowledged and traffic.failures == []
        assert (await api.current(target(database))).ready == ready


async def test_a_script_gives_up_at_the_deadline(database, ids):
    plain, script = await describe(database), await api.expand_script(target(database, deadline=0.2))
    with database.open_transaction("SELECT * FROM tasks"), pytest.raises(RuntimeError, match=r"lock|never free"):
        database.run_script(script)
    assert await describe(database) == plain
