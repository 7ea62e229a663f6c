"""The commands that work through rows: whole commands, two workers, and no quiet period."""

import base64
import random
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measure import settle, timed
from tests.support import samples, sdk
from tests.support.commands import CHECKOUT, run

UNGATED = ("--yes", "--quiet-period", 0)
LOOP_ROWS = 500
REWRITE = {
    "postgresql": "CAST(replace(CAST({0} AS text), '\"kind\"', '\"Kind\"') AS json)",
    "mysql": "replace({0}, '\"kind\"', '\"Kind\"')",
}


def _row(name, rows, seconds, baseline=None, **more):
    rate = rows / seconds
    ratio = {"times the SDK loop": f"{rate / baseline:.0f}"} if baseline else {}
    return {"what": name, "seconds": f"{seconds:.1f}", "rows/s": f"{rate:,.0f}", **ratio, **more}


def _command(database, rows, baseline, *args):
    settle(database)
    logged, stored = _logged(database), _stored(database)
    result = timed(database, *args)
    written = {"log B/row": (_logged(database) - logged) // rows, "growth B/row": (_stored(database) - stored) // rows}
    name = " ".join(str(word) for word in args if word not in UNGATED)
    return _row(name, rows, result.seconds, baseline, MB=f"{result.megabytes:.0f}", **written)


def _logged(database):
    """Bytes of WAL or binary log so far."""
    if database.engine_name == "postgresql":
        return int(database.sql("SELECT pg_current_wal_lsn() - '0/0'")[0][0])
    return sum(row[1] for row in database.sql("SHOW BINARY LOGS")) if database.engine_name == "mysql" else 0


def _stored(database):
    if database.engine_name == "postgresql":
        return database.sql("SELECT pg_database_size(current_database())")[0][0]
    return sum(path.stat().st_size for path in database.server.folder.rglob("*") if database.name in str(path))


def _sdk_loop_rate(database, ids):
    script = CHECKOUT / "tests" / "benchmarks" / "sdk_loop.py"
    return len(ids) / float(run(sdk.sdk_python(sdk.STOCK), script, database.url, input=" ".join(ids)).check().stdout)


def _expanded(database, old, rows, **options):
    ids = samples.fill(database, rows, old=old, **options)
    database.cli().check()
    settle(database)
    return ids


def every_command(database, old, stock, rows):
    ids = _expanded(database, old, rows)
    baseline = _sdk_loop_rate(database, random.sample(ids, min(LOOP_ROWS, rows)))
    yield {"what": f"SDK loop, on {rows:,} rows of {_stored(database) // rows:,} B", "rows/s": f"{baseline:,.0f}"}
    yield {"what": "status", "seconds": f"{timed(database, 'status').seconds:.1f}"}
    yield _command(database, rows, baseline, "check")
    yield _command(database, rows, baseline, "contract", *UNGATED)
    yield _command(database, rows, baseline, "rollback", *UNGATED)
    database.sql("UPDATE tasks SET protocol_version = NULL, last_updated = NULL")
    yield _command(database, rows, baseline, "migrate")
    yield _command(database, rows, baseline, "owners", "assign", "--all", "svc")
    yield _command(database, rows, baseline, "owners")

    for command, compat in (("contract", False), ("rollback", True)):
        settle(database)
        live = stock.store(database.url, compat=compat, user="svc")
        with live.traffic(pause=0.005, existing=random.sample(ids, min(2000, rows)), configs=False) as traffic:
            result = timed(database, command, *UNGATED)
        live.close()
        waits = {
            "worst wait s": f"{traffic.worst_wait:.3f}",
            "failed": f"{len(traffic.failures)} of {traffic.requests}",
        }
        yield _row(f"{command}, with a live client", rows, result.seconds, baseline, **waits)

    settle(database)
    rewrite = REWRITE.get(database.engine_name, REWRITE["mysql"])
    columns = ", ".join(f"{name} = {rewrite.format(name)}" for name in ("status", "artifacts", "history"))
    started = time.perf_counter()
    database.sql(f"UPDATE tasks SET {columns}, protocol_version = 'x', last_updated = NULL")
    yield _row("one UPDATE that only rewrites", rows, time.perf_counter() - started, baseline)


def at_scale(database, old, rows):
    _expanded(database, old, rows)
    yield {"what": f"status, on {rows:,} rows", "seconds": f"{timed(database, 'status').seconds:.1f}"}
    yield _command(database, rows, None, "contract", *UNGATED)


def from_csv(database, old, lines):
    ids = _expanded(database, old, lines // 20, messages=1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "owners.csv")
        with path.open("w") as file:
            file.write("task_id,owner\n")
            file.writelines(f"{ids[n] if n < len(ids) else f'unknown-{n}'},user{n % 5000}\n" for n in range(lines))
        result = timed(database, "owners", "assign", "--from-csv", path)
    yield _row(f"{lines:,} lines, {len(ids):,} of them known", lines, result.seconds, MB=f"{result.megabytes:.0f}")


def _with_part(part):
    task = samples.task(messages=1)
    task["history"][0]["parts"].append({**part, "metadata": None})
    return task


def _file(size):
    content = base64.b64encode(random.Random(size).randbytes(size * 3 // 4)).decode()
    return _with_part({"kind": "file", "file": {"bytes": content, "mimeType": None, "name": None}})


def _deep(levels):
    return {"level": levels, "left": _deep(levels - 1), "items": [1, 2.5, "x"]} if levels else {}


def other_shapes(server, old):
    shapes = {
        "100 messages": (samples.task(messages=100), 2048),
        "data 25 deep": (_with_part({"kind": "data", "data": _deep(25)}), 32768),
        "file of 200 kB": (_file(200_000), 512),
        "file of 10 MB": (_file(10_000_000), 8),
    }
    for name, (task, rows) in shapes.items():
        with server.database() as database:
            store = old.store(database.url).initialize()
            store.save(task | {"id": "t"})
            store.close()
            for doubling in range(rows.bit_length() - 1):
                key = f"id || '{doubling:x}'" if server.engine_name == "sqlite" else f"CONCAT(id, '{doubling:x}')"
                rest = "context_id, kind, status, artifacts, history, metadata"
                database.sql(f"INSERT INTO tasks (id, {rest}) SELECT {key}, {rest} FROM tasks")
            database.cli().check()
            some = [
                task_id for (task_id,) in database.sql(f"SELECT id FROM tasks LIMIT {max(1, min(rows // 16, 100))}")
            ]
            baseline = _sdk_loop_rate(database, some)
            yield _command(database, rows, baseline, "contract", *UNGATED) | {"what": f"contract, {rows:,} of {name}"}
