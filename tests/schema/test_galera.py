"""The whole journey on one node of a Galera cluster, under traffic on the other."""

import asyncio
import re
from contextlib import closing

import pytest

from a2a_db import api
from a2a_db.checks import schema_changes
from tests.faults.rolling import RollingStore
from tests.faults.witness import is_conflict
from tests.schema.helpers import assert_complete, assert_refused, describe, journey, target, without_stamp
from tests.support import samples
from tests.support.conversations import Ledger, StoreTraffic
from tests.support.servers.galera import galera


@pytest.fixture(scope="module")
def nodes():
    with galera() as nodes:
        yield nodes


async def test_the_journey(nodes, old):
    with nodes[0].database() as database, closing(RollingStore(nodes[1].url(database), None, "")) as rolling:
        ledger, plain = Ledger(samples.fill(database, 200, old=old)), await describe(database)
        store, steps, failures = old.store(nodes[1].url(database)), journey(target(database)), []
        for client, count in ((store, 2), (rolling, 2), (store, 1)):
            traffic = StoreTraffic(client, ledger, pause=0.02, max_tasks=5)
            with traffic:
                for _ in range(count):
                    step = await anext(steps)
                    await asyncio.to_thread(traffic.advance, 3)
                    if step == "contract":
                        with nodes[1].session(database) as other:
                            assert other.sql("SELECT DISTINCT protocol_version FROM tasks") == [("1.0",)]
            failures += traffic.failures

        # Galera ends a transaction that conflicts with another node's, and `check` says so.
        assert [failure for failure in failures if not is_conflict(failure)] == []
        ledger.verify(store)
        assert await without_stamp(database.through(nodes[1].url(database))) == plain


async def test_a_large_index_is_built_node_by_node(nodes, old, monkeypatch):
    monkeypatch.setattr(schema_changes, "_INDEXED_PER_SECOND", 50)
    with nodes[0].database() as database:
        samples.fill(database, 200, old=old)
        database.sql("ANALYZE TABLE tasks")
        finding = await assert_refused(target(database), api.expand, "galera-index")
        columns, *index = re.findall("(?:ALTER|SET) .*?;", finding.remedy)
        database.sql(columns)
        for node in nodes:
            node.run_script(" ".join(index), database.name)

        await api.expand(target(database))

        await assert_complete(api.Target(nodes[1].url(database)))
