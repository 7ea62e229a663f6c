"""Tables of several shapes, as 0.3 leaves them, and what a server has logged and stored."""

import base64
import random

from tests.benchmarks.measure import settle
from tests.support import samples

COPIED = "context_id, kind, status, artifacts, history, metadata"
# Different contents keep a table from compressing better than a real one.
VARIANTS = 8


def _with_part(part):
    task = samples.task(messages=1)
    task["history"][0]["parts"].append({**part, "metadata": None})
    return task


def _file(seed, size):
    content = base64.b64encode(random.Random(seed).randbytes(size * 3 // 4)).decode()
    return _with_part({"kind": "file", "file": {"bytes": content, "mimeType": None, "name": None}})


def _deep(levels):
    return {"level": levels, "left": _deep(levels - 1), "items": [1, 2.5, "x"]} if levels else {}


# Each makes a task from a seed, and has its number of rows.
SHAPES = {
    "100 messages": (lambda seed: samples.task(seed, messages=100), 4096),
    "data 25 deep": (lambda seed: _with_part({"kind": "data", "data": _deep(25)}), 65536),
    "file of 200 kB": (lambda seed: _file(seed, 200_000), 2048),
    "file of 10 MB": (lambda seed: _file(seed, 10_000_000), 32),
}


def fill(database, old, shape, rows):
    """Expand a new table, and return its ids. A `shape` of None is the ordinary task, with four messages."""
    if shape is None:
        ids = samples.fill(database, rows, old=old)
    else:
        store = old.store(database.url).initialize()
        for seed in range(VARIANTS):
            store.save(SHAPES[shape][0](seed) | {"id": str(seed)})
        store.close()
        for doubling in range((rows // VARIANTS).bit_length() - 1):
            key = f"id || '{doubling:x}'" if database.engine_name == "sqlite" else f"CONCAT(id, '{doubling:x}')"
            database.sql(f"INSERT INTO tasks (id, {COPIED}) SELECT {key}, {COPIED} FROM tasks")
        ids = [task_id for (task_id,) in database.sql("SELECT id FROM tasks")]
    database.cli().check()
    settle(database)
    return ids


def logged(database):
    """Bytes of WAL or binary log so far."""
    if database.engine_name == "postgresql":
        return int(database.sql("SELECT pg_current_wal_lsn() - '0/0'")[0][0])
    has_log = database.engine_name != "sqlite" and database.sql("SELECT @@log_bin") == [(1,)]
    return sum(row[1] for row in database.sql("SHOW BINARY LOGS")) if has_log else 0


def stored(database):
    if database.engine_name == "postgresql":
        return database.sql("SELECT pg_database_size(current_database())")[0][0]
    return sum(path.stat().st_size for path in database.server.folder.rglob("*") if database.name in str(path))


def read_into_cache(database):
    """Bytes that the server has read into its own cache so far."""
    if database.engine_name == "postgresql":
        return database.sql("SELECT blks_read FROM pg_stat_database WHERE datname = current_database()")[0][0] * 8192
    return (
        0 if database.engine_name == "sqlite" else int(database.sql("SHOW GLOBAL STATUS LIKE 'Innodb_data_read'")[0][1])
    )
