"""The batch engine beside other writers. `batches.meanwhile` forces each interleaving."""

import asyncio
import json
import time
from dataclasses import replace

import pytest

from a2a_db import api
from a2a_db.batch import worker
from a2a_db.errors import PhaseChangedError
from tests.journey import odd_rows
from tests.journey.steps import (
    check,
    column,
    contract,
    everything,
    expanded,
    labels,
    migrate,
    rollback,
    set_column,
    until,
)

SERVERS = ("postgresql", "mysql", "mariadb")


async def test_a_write_or_delete_between_reading_and_writing_wins(database, target, old, batches):
    changed, deleted, *_ = await expanded(database, old, 10)

    def interfere(ids):
        if len(batches) == 1:
            set_column(database, changed, "status", {"state": "rejected"})
            database.sql("DELETE FROM tasks WHERE id = :id", id=deleted)

    batches.meanwhile = interfere
    tally = (await contract(target)).tables["tasks"]

    assert json.loads(column(database, changed, "status")) == {"state": "TASK_STATE_REJECTED"}
    assert labels(database) == {"1.0": 9}
    assert (tally.read, tally.changed) == (9, 9)


@pytest.mark.engines(*SERVERS)
async def test_a_locked_row_is_passed_over_and_returned_to(database, target, old):
    locked, *_ = await expanded(database, old, 100, "svc", messages=1)
    with database.open_transaction("UPDATE tasks SET metadata = '{\"n\": 1}' WHERE id = :id", id=locked) as holder:
        with pytest.raises(api.A2ADBError, match=locked):
            await migrate(replace(target, deadline=0.3))
        assert labels(database) == {"0.3": 99, None: 1}
        holder.sql("COMMIT")

    assert (await migrate(target)).tables["tasks"].changed == 100
    assert labels(database) == {"0.3": 100}
    assert json.loads(column(database, locked, "metadata")) == {"n": 1}


async def test_looking_writes_nothing_and_foretells_the_run(database, target, old):
    old.store(database.url).initialize().save_many(odd_rows.tasks())
    await api.expand(target)
    # As the SDK's tool leaves it.
    for name in ("state", "ranges", "instances", "originals"):
        database.sql(f"DROP TABLE a2a_db_{name}")
    for command in (migrate, contract, rollback):
        before = everything(database)
        foreseen = await command(target, dry_run=True)
        await check(target)
        await api.status(target)
        assert everything(database) == before
        assert (await command(target)).tables == foreseen.tables


@pytest.mark.engines("sqlite", "postgresql", "mysql")
async def test_ranges_are_even_for_ids_of_any_shape(database, target, old):
    await api.expand(target)
    shapes = ("task-{:08}", "{}", "Ünï 東京 {}", "'%_\\{}", "a" * 30 + "{}")
    ids = ["", *(shapes[n % 5 if n > 1500 else 0].format(n) for n in range(2499))]
    with database.session() as session:
        session.many(
            "INSERT INTO tasks (id, context_id, kind, status) VALUES (:id, :c, :c, :status)",
            [{"id": id, "c": "task", "status": '{"state": "working"}'} for id in ids],
        )

    assert (await contract(target, workers=1)).tables["tasks"].read == 2500
    planned = [rows for (rows,) in database.sql("SELECT planned_rows FROM a2a_db_ranges ORDER BY number")]
    assert planned == pytest.approx([1000, 1000, 500], abs=100)
    assert labels(database) == {"1.0": 2500}


@pytest.mark.engines("postgresql", "mariadb", "sqlite")
async def test_a_helper_process_takes_ranges_of_its_own(database, target, old, batches):
    await expanded(database, old, 3000, messages=0)
    batches.meanwhile = lambda ids: until(lambda: "1.0" in labels(database))

    assert (await contract(target, workers=2)).tables["tasks"].changed == 3000
    assert 0 < sum(map(len, batches)) < 3000
    assert labels(database) == {"1.0": 3000}


@pytest.mark.engines("sqlite")
async def test_a_helper_process_shares_a_check(database, target, old, batches):
    await expanded(database, old, 3000, messages=0)

    assert (await check(target, workers=2)).tables["tasks"].read == 3000
    assert 0 < sum(map(len, batches)) < 3000


async def test_duplicate_runs_share_the_work(database, target, old, batches, monkeypatch):
    await expanded(database, old, 1100, messages=0)
    runners, first = set(), []

    async def meet(ids):
        runners.add(asyncio.current_task())
        first.extend(ids if len(batches) <= 2 else ())
        await until(lambda: len(runners) == 2)

    batches.meanwhile = meet
    monkeypatch.setattr(worker, "_PATIENCE", 600)
    results = await asyncio.gather(contract(target, workers=1), contract(target, workers=1))

    assert [(result.phase, result.tables["tasks"].changed) for result in results] == [("contracted", 1100)] * 2
    assert labels(database) == {"1.0": 1100}
    assert len(first) == len(set(first))


@pytest.mark.parametrize(("first", "second", "label"), [(contract, rollback, "0.3"), (rollback, contract, "1.0")])
async def test_the_later_of_two_opposite_runs_wins(database, target, old, batches, first, second, label):
    await expanded(database, old, 100, "svc", messages=1)
    await (migrate if first is contract else contract)(target)
    batches.clear()
    later = []

    async def start_opposite(ids):
        if len(batches) == 2 and not later:
            before = database.sql("SELECT phase FROM a2a_db_state")
            later.append(asyncio.ensure_future(second(target)))
            await until(lambda: database.sql("SELECT phase FROM a2a_db_state") != before)

    batches.meanwhile = start_opposite
    with pytest.raises(PhaseChangedError):
        await first(target)

    assert (await later[0]).exit_code == 0
    assert labels(database) == {label: 100}
    assert (await api.status(target)).guarded == (label == "1.0")


@pytest.mark.engines("postgresql")
async def test_max_rate_bounds_the_rows_done_at_any_moment(database, target, old, batches):
    await expanded(database, old, 200, messages=0)
    started, ahead = time.monotonic(), []
    batches.meanwhile = lambda ids: ahead.append(sum(map(len, batches[:-1])) - 200 * (time.monotonic() - started))

    await migrate(target, max_rate=200)

    assert [len(ids) <= 50 for ids in batches] == [True] * len(batches)
    assert max(ahead) <= 0


@pytest.mark.engines("postgresql")
async def test_check_foretells_the_rows_and_the_disk(database, target, old):
    await expanded(database, old, 2000)
    assert (await check(target, "migrate")).cost.rows_to_write == 0
    cost = (await check(target, "contract", workers=1)).cost
    stored = "SELECT pg_total_relation_size('tasks')"
    [(before,)] = database.sql(stored)

    assert (await contract(target, workers=1)).tables["tasks"].changed == cost.rows_to_write == 2000
    assert cost.disk_bytes / 2 < database.sql(stored)[0][0] - before < cost.disk_bytes * 2 < cost.log_bytes * 2
    assert "2,000 rows to write" in database.cli("check", "rollback", "--quiet-period", 0).stdout
