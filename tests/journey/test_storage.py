"""How a run reads a table, and what it leaves on the disk."""

import pytest
from sqlalchemy import select

from a2a_db import api
from a2a_db.db import bulk
from a2a_db.db.connecting import connect
from a2a_db.db.postgresql import vacuum
from a2a_db.names import Kind
from a2a_db.schema import inspection
from tests.benchmarks.tables import logged
from tests.journey.steps import check, contract, expanded, findings, labels, rollback
from tests.support.servers.postgresql import PostgreSQL

HIDE_INDEX = {"mysql": "INVISIBLE", "mariadb": "IGNORED"}


async def test_the_parts_of_a_table_hold_each_row_once(database, target, old):
    ids = await expanded(database, old, 300)
    database.sql("DELETE FROM tasks WHERE id BETWEEN :first AND :last", first=ids[50], last=ids[249])
    async with connect(target) as opened:
        table = (await inspection.load(opened)).tables[Kind.TASKS]
        order = await bulk.order_of(opened, table, ["id"])
        parts = [await opened.query(select(table.sql.c.id).where(part)) async for part in order.parts(opened, 7)]
    assert sorted(id for part in parts for (id,) in part) == sorted(ids[:50] + ids[250:])
    assert max(map(len, parts)) <= 7


@pytest.mark.engines("mysql", "mariadb")
@pytest.mark.parametrize("fate", ["hidden", "dropped"])
async def test_the_second_index_on_ids_may_be_gone(database, target, old, fate):
    await expanded(database, old, 20)
    hide = f"ALTER INDEX ix_tasks_id {HIDE_INDEX[database.engine_name]}"
    database.sql(f"ALTER TABLE tasks {hide if fate == 'hidden' else 'DROP INDEX ix_tasks_id'}")
    await contract(target)
    assert labels(database) == {"1.0": 20}


@pytest.mark.engines("postgresql")
async def test_a_large_table_is_vacuumed_while_it_is_rewritten(database, target, old, monkeypatch):
    monkeypatch.setattr(vacuum, "_LEAST_BYTES", 2**18)
    monkeypatch.setattr(vacuum, "_POLL", 0.1)
    await expanded(database, old, 2000)
    vacuums = "SELECT pg_stat_get_vacuum_count(to_regclass('tasks'))"
    assert database.sql(vacuums) == [(0,)]

    # The server counts a session's updates once a second.
    await contract(target, workers=1, max_rate=600)

    assert labels(database) == {"1.0": 2000}
    assert 0 < database.sql(vacuums)[0][0] <= 10


async def test_the_log_of_index_pages_is_foretold_and_the_remedy_lessens_it(old):
    """The smallest `max_wal_size` does to this table what the stock one does to millions of rows."""
    with PostgreSQL(settings={"full_page_writes": "on"}) as server, server.database() as database:
        target = api.Target(database.url)
        await expanded(database, old, 100_000, messages=0)
        server.sql("ALTER SYSTEM SET max_wal_size = '32MB'")
        server.sql("SELECT pg_reload_conf()")
        server.sql("CHECKPOINT")
        cramped, before = await check(target, "contract"), logged(database)
        await contract(target)
        on_the_way_there = logged(database) - before
        assert 0.5 < cramped.cost.log_bytes / on_the_way_there < 2

        for statement in findings(cramped)["frequent-checkpoints"].remedy.partition("run: ")[2].split(";")[:-1]:
            server.sql(statement)
        server.sql("CHECKPOINT")
        roomy, before = await check(target, "rollback"), logged(database)
        await rollback(target)
        assert "frequent-checkpoints" not in findings(roomy)
        assert logged(database) - before < on_the_way_there / 1.5
