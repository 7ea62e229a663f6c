"""Exit 0 means that no row is left which existed when the run began, whatever became of the table."""

import asyncio
import itertools
import json
import resource
from datetime import datetime, timezone

import pytest

from a2a_db import api
from a2a_db.batch import worker
from a2a_db.batch.batch import Batch
from tests.journey.steps import contract, everything, expanded, labels, migrate, until
from tests.support import samples

INSERT = "INSERT INTO tasks (id, context_id, kind, status, metadata) VALUES (:id, 'c', 'task', :status, :metadata)"
WORKING = json.dumps({"state": "working", "timestamp": "2025-07-02T18:43:53Z"})
# Each leaves the rows as they are, in other places.
REORDER = {
    "postgresql": ["CLUSTER tasks USING tasks_pkey"],
    "mysql": ["ALTER TABLE tasks MODIFY id VARCHAR(36) COLLATE utf8mb4_bin"],
    "mariadb": ["ALTER TABLE tasks MODIFY id VARCHAR(36) COLLATE utf8mb4_bin"],
    "sqlite": ["UPDATE tasks SET rowid = 1000000 - rowid", "VACUUM"],
}


def insert(database, ids):
    with database.session() as session:
        session.many(INSERT, [{"id": id, "status": WORKING, "metadata": '{"channel": "web"}'} for id in ids])


def undone(database, condition):
    return database.sql(f"SELECT count(*) FROM tasks WHERE {condition}")[0][0]


COMMANDS = {
    "migrate": (migrate, "last_updated IS NULL"),
    "contract": (contract, "protocol_version IS NULL OR protocol_version <> '1.0'"),
    "owners": (lambda target: api.assign_owners(target, everyone="alice", overwrite=True), "owner <> 'alice'"),
}


class KilledError(Exception):
    pass


@pytest.mark.parametrize("name", COMMANDS)
async def test_a_resumed_run_finds_rows_that_arrived_or_moved(database, target, monkeypatch, name):
    command, left = COMMANDS[name]
    await api.expand(target, legacy_owner="svc")
    insert(database, (f"{'aBcD'[n % 4]}{n:03}" for n in range(400)))
    run, numbers = Batch.run, itertools.count()

    async def third_batch_dies(batch):
        if next(numbers) == 2:
            raise KilledError
        return await run(batch)

    monkeypatch.setattr(Batch, "run", third_batch_dies)
    monkeypatch.setattr(worker, "_PATIENCE", 0)
    with pytest.raises(KilledError):
        await command(target)
    assert 0 < undone(database, left) < 400
    insert(database, ["0 first", "z last"])
    database.sql("UPDATE tasks SET owner = 'svc', protocol_version = '0.3' WHERE id IN ('0 first', 'z last')")
    for statement in REORDER[database.engine_name]:
        database.sql(statement)

    result = await command(target)

    assert (result.exit_code, result.tables["tasks"].changed, undone(database, left)) == (0, 402, 0)


@pytest.mark.engines("sqlite", "mysql")
async def test_a_run_of_the_first_release_is_finished(database, target, old):
    ids = await expanded(database, old, 50, "svc", messages=0)
    tally = {"read": 40, "changed": 40, "counts": {}, "notes": {}, "problems": {}}
    checkpoint = {"kind": "tasks", "position": ids[39], "last": ids[-1], "at_end": False, "skipped": [], "tally": tally}
    database.sql(
        "INSERT INTO a2a_db_ranges"
        " VALUES ('earlier', 0, 'tasks', 'migrate', 'hash', 50, 40, 1, false, :checkpoint, :now)",
        checkpoint=json.dumps(checkpoint).encode(),
        now=f"{datetime.now(timezone.utc):%Y-%m-%d %H:%M:%S}.000000",
    )
    assert [(job.job, job.done_rows) for job in (await api.status(target)).unfinished] == [("migrate", 40)]

    assert (await migrate(target)).tables["tasks"].changed == 50
    assert (await api.status(target)).unfinished == []


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("dry_run", [False, True])
async def test_rows_that_live_updates_move_are_found(database, target, old, batches, dry_run):
    await expanded(database, old, 300)
    last = [id for (id,) in database.sql("SELECT id FROM tasks ORDER BY ctid DESC LIMIT 50")]
    move = "UPDATE tasks SET context_id = 'moved' WHERE id = ANY (:ids)"
    batches.meanwhile = lambda ids: len(batches) == 1 and database.sql(move, ids=last)

    result = await contract(target, dry_run=dry_run)

    assert (result.exit_code, result.tables["tasks"].read, result.tables["tasks"].changed) == (0, 300, 300)
    assert labels(database) == {None if dry_run else "1.0": 300}


@pytest.mark.engines("postgresql")
async def test_rows_of_a_transaction_that_began_before_the_run_are_found(database, target, old, batches):
    await expanded(database, old, 300, "svc")
    move = "UPDATE tasks SET context_id = 'moved' WHERE id IN (SELECT id FROM tasks ORDER BY ctid DESC LIMIT 50)"
    with database.open_transaction("SAVEPOINT nested") as earlier:
        earlier.sql(move)
        batches.meanwhile = lambda ids: len(batches) == 1 and earlier.sql("COMMIT")
        assert (await migrate(target)).tables["tasks"].read == 300
    assert labels(database) == {"0.3": 300}


@pytest.mark.engines("postgresql", "sqlite")
async def test_a_table_that_is_rewritten_under_the_run_is_read_again(database, target, old, batches):
    await expanded(database, old, 300, "svc")

    def rewrite(ids):
        for statement in REORDER[database.engine_name] if len(batches) == 2 else ():
            database.sql(statement)

    batches.meanwhile = rewrite
    assert (await migrate(target)).tables["tasks"].changed == 300
    assert labels(database) == {"0.3": 300}


@pytest.mark.engines("sqlite", "postgresql", "mariadb")
async def test_a_run_ends_although_rows_arrive_faster_than_it_converts(database, target, batches):
    await api.expand(target, legacy_owner="svc")
    insert(database, [*(f"{n:03}" for n in range(99)), "z"])
    numbers, progress = itertools.count(), []
    # Each batch is followed by more rows than it had, ahead of it in the order of the key.
    batches.meanwhile = lambda ids: insert(database, [f"n{next(numbers):06}" for _ in range(len(ids) + 50)])

    await migrate(target, progress=lambda job, done, planned: progress.append((done, planned)))

    assert undone(database, "last_updated IS NULL AND id NOT LIKE 'n%'") == 0
    assert all(done <= planned == 100 for done, planned in progress)


@pytest.mark.engines("postgresql")
async def test_a_row_that_changes_after_every_read_is_converted(database, target, old, batches):
    hot, *_ = await expanded(database, old, 5, "svc")
    free = "SELECT id FROM tasks WHERE id = :id AND protocol_version IS NULL FOR UPDATE SKIP LOCKED"
    batches.meanwhile = lambda ids: database.sql(f"UPDATE tasks SET kind = kind WHERE id IN ({free})", id=hot)

    assert (await migrate(target)).tables["tasks"].changed == 5


async def test_a_frozen_run_is_taken_over_and_its_late_write_does_nothing(database, target, old, batches, monkeypatch):
    await expanded(database, old, 100, messages=1)
    monkeypatch.setattr(worker, "_PATIENCE", 0.1)
    thawed = asyncio.Event()
    batches.meanwhile = lambda ids: len(batches) == 1 and thawed.wait()
    frozen = asyncio.ensure_future(contract(target))
    await until(lambda: batches or frozen.done())

    assert (await contract(target)).exit_code == 0
    converted = everything(database)["tasks"]
    thawed.set()

    assert (await frozen).exit_code == 0
    assert (everything(database)["tasks"], labels(database)) == (converted, {"1.0": 100})


async def test_migrate_leaves_unowned_rows_and_lists_are_right_once_they_are_owned(database, target, old, stock):
    tasks = [samples.task(n, status={"state": "working", "timestamp": f"2025-07-0{n}T00:00:00Z"}) for n in (2, 3, 1)]
    old.store(database.url).initialize().save_many(tasks)
    await api.expand(target)
    before = everything(database)["tasks"]

    assert (await migrate(target)).tables["tasks"].changed == 0
    assert everything(database)["tasks"] == before

    await api.assign_owners(target, everyone="alice")
    listed = stock.store(database.url, compat=True, user="alice").list(statusTimestampAfter="2025-07-02T00:00:00Z")
    assert [task["id"] for task in listed["tasks"]] == [tasks[1]["id"], tasks[0]["id"]]


@pytest.mark.engines("postgresql")
async def test_a_full_temporary_folder_is_named(database, old, tmp_path):
    [id] = await expanded(database, old, 1)
    owners = tmp_path / "owners.csv"
    owners.write_text("task_id,owner\n" + "".join(f"{id if n == 0 else n},alice\n" for n in range(20_000)))

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    environment = {"TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    process = database.spawn("owners", "assign", "--from-csv", owners, env=environment, preexec_fn=limit_file_size)
    _, errors = process.communicate()

    assert process.returncode == 1
    assert f"temporary folder {tmp_path}" in errors
    assert "TMPDIR" in errors
