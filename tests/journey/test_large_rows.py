import pytest

from a2a_db import api
from tests.journey import odd_rows
from tests.journey.steps import column, contract, expanded, labels, problems, rollback
from tests.support import samples


def large(id, megabytes):
    return odd_rows.with_part(id, {"kind": "text", "text": "x" * int(megabytes * 10**6)})


async def test_a_row_of_10_mb_goes_there_and_back(database, target, old, stock):
    writer = old.store(database.url).initialize()
    # The timestamp needs a repair, so the original is saved as well.
    writer.save(large("large", 10) | {"status": {"state": "working", "timestamp": "2025-07-02"}})
    went_in = writer.get("large")
    await api.expand(target, legacy_owner="alice")

    assert (await contract(target)).exit_code == 0
    assert len(stock.store(database.url).get("large", user="alice")["artifacts"][0]["parts"][0]["text"]) == 10**7
    assert (await rollback(target)).exit_code == 0
    assert writer.get("large") == went_in


@pytest.mark.engines("mariadb", "mysql")
async def test_rows_beyond_the_packet_size_are_listed_and_left_whole(server, old):
    with type(server)() as own, own.database() as database:
        target, writer = api.Target(database.url), old.store(database.url).initialize()
        writer.save_many([large("fits-once", 0.9), large("never-fits", 2), *samples.tasks(3)])
        stored = column(database, "never-fits", "artifacts"), column(database, "fits-once", "artifacts")
        await api.expand(target)
        own.sql(f"SET GLOBAL max_allowed_packet = {2**20}")

        result = await contract(target, quarantine=True)
        assert problems(result) == {"fits-once": "too-large", "never-fits": "too-large"}
        assert labels(database) == {"1.0": 3, "0.3": 2}

        own.sql(f"SET GLOBAL max_allowed_packet = {2**24}")
        assert (column(database, "never-fits", "artifacts"), column(database, "fits-once", "artifacts")) == stored
        assert (await contract(target)).exit_code == 0
        assert labels(database) == {"1.0": 5}
        writer.close()


@pytest.mark.engines("mariadb")
async def test_batches_fit_a_small_packet(database, server, target, old):
    await expanded(database, old, 2500, messages=1)
    [(usual,)] = server.sql("SELECT @@GLOBAL.max_allowed_packet")
    server.sql(f"SET GLOBAL max_allowed_packet = {2**17}")
    try:
        assert (await contract(target, workers=1)).exit_code == 0
    finally:
        server.sql(f"SET GLOBAL max_allowed_packet = {usual}")
    assert labels(database) == {"1.0": 2500}
