"""The commands that work through rows, whole and with their gates on, beside one UPDATE of the same table."""

import json
import random
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from a2a_db.phases.writers import SWITCH_TIME
from tests.benchmarks import tables
from tests.benchmarks.measure import cpu_seconds, settle, timed
from tests.support import sdk
from tests.support.commands import CHECKOUT, run

QUIET = 0.1
GATED, UNGATED = ("--yes", "--quiet-period", QUIET), ("--yes", "--quiet-period", 0)
# The seconds for which a command with gates only sleeps, which are left out.
SLEEPS = {"contract": 2 * QUIET + SWITCH_TIME, "rollback": QUIET + SWITCH_TIME}
LOOP_ROWS = 500
REWRITE = {
    "postgresql": "CAST(replace(CAST({0} AS text), '\"kind\"', '\"Kind\"') AS json)",
    "mysql": "replace({0}, '\"kind\"', '\"Kind\"')",
}


@dataclass
class Spent:
    seconds: float
    cpu: float
    logged: int
    growth: int
    read: int
    megabytes: float = 0

    def __add__(self, other):
        return Spent(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    def row(self, name, rows, update=None, **more):
        cells = {"what": name, "seconds": f"{self.seconds:.1f}", "rows/s": f"{rows / self.seconds:,.0f}"}
        cells |= {"CPU s": f"{self.cpu:.1f}", "log MB": self.logged // 10**6, "growth MB": self.growth // 10**6}
        cells |= {"read MB": self.read // 10**6, "process MB": f"{self.megabytes:.0f}" if self.megabytes else ""}
        if update:
            cells["times the UPDATE"] = f"{self.seconds / update.seconds:.2f}"
            cells["its log times"] = f"{self.logged / update.logged:.2f}" if update.logged else ""
        return cells | more


def _measure(database, act):
    """`act` returns its seconds, and the size of its largest process."""

    def counters():
        return cpu_seconds(database), tables.logged(database), tables.stored(database), tables.read_into_cache(database)

    settle(database)
    before = counters()
    seconds, megabytes = act()
    return Spent(seconds, *(after - start for start, after in zip(before, counters(), strict=True)), megabytes)


def _command(database, *args):
    def act():
        result = timed(database, *args)
        return result.seconds - (SLEEPS[args[0]] if QUIET in args else 0), result.megabytes

    return _measure(database, act)


def _one_update(server, old, shape, rows):
    """It only rewrites the rows, in a table of its own."""
    rewrite = REWRITE.get(server.engine_name, REWRITE["mysql"])
    columns = ", ".join(f"{name} = {rewrite.format(name)}" for name in ("status", "artifacts", "history"))

    def act():
        started = time.perf_counter()
        database.sql(f"UPDATE tasks SET {columns}, protocol_version = 'x', last_updated = '2025-07-02 18:43:53'")
        return time.perf_counter() - started, 0

    with server.database() as database:
        tables.fill(database, old, shape, rows)
        return _measure(database, act)


def _sdk_loop_rate(database, ids):
    script = CHECKOUT / "tests" / "benchmarks" / "sdk_loop.py"
    return len(ids) / float(run(sdk.sdk_python(sdk.STOCK), script, database.url, input=" ".join(ids)).check().stdout)


def _check(database, step):
    """What it took, and what it foretells of the step."""
    results = []

    def act():
        results.append(timed(database, "check", step, "--quiet-period", QUIET, "--json"))
        return results[0].seconds - QUIET, results[0].megabytes

    spent, cost = _measure(database, act), json.loads(results[0].output)["cost"]
    estimate = f"{cost['seconds']:.1f} s, {cost['log_bytes'] // 10**6} MB, {cost['disk_bytes'] // 10**6} MB"
    return spent, {"estimate": estimate}


def every_command(server, old, stock, rows):
    update = _one_update(server, old, None, rows)
    yield update.row("one UPDATE that only rewrites", rows)
    with server.database() as database:
        ids = tables.fill(database, old, None, rows)
        yield {"what": "the SDK's loop", "rows/s": f"{_sdk_loop_rate(database, ids[:LOOP_ROWS]):,.0f}"}
        yield _command(database, "contract", *UNGATED).row("contract, with no gates", rows, update)
    with server.database() as database:
        ids = tables.fill(database, old, None, rows)
        yield {
            "what": f"status, on {tables.stored(database) // 10**6:,} MB",
            "seconds": f"{timed(database, 'status').seconds:.1f}",
        }
        check, estimate = _check(database, "contract")
        yield check.row("check contract", rows, update)
        migrate = _command(database, "migrate")
        yield migrate.row("migrate", rows, update)
        contract = _command(database, "contract", *GATED)
        yield contract.row("contract", rows, update, **estimate)
        yield (migrate + contract).row("migrate and contract", rows, update) | {"process MB": ""}
        check, estimate = _check(database, "rollback")
        yield check.row("check rollback", rows, update)
        yield _command(database, "rollback", *GATED).row("rollback", rows, update, **estimate)
        yield _command(database, "owners", "assign", "--all", "svc").row("owners assign --all", rows, update)
        yield _command(database, "owners").row("owners", rows, update)
        for command, compat in (("contract", False), ("rollback", True)):
            live = stock.store(database.url, compat=compat, user="svc")
            with live.traffic(pause=0.005, existing=random.sample(ids, min(2000, rows)), configs=False) as traffic:
                spent = _command(database, command, *UNGATED)
            live.close()
            waits = {
                "worst wait s": f"{traffic.worst_wait:.3f}",
                "failed": f"{len(traffic.failures)} of {traffic.requests}",
            }
            yield spent.row(f"{command}, with a live client", rows, update, **waits)


def at_scale(server, old, rows):
    for size in (rows // 10, rows):
        with server.database() as database:
            tables.fill(database, old, None, size)
            yield _command(database, "contract", *GATED).row(f"contract, {size:,} rows", size)


def other_shapes(server, old):
    for shape, (_, rows) in tables.SHAPES.items():
        update = _one_update(server, old, shape, rows)
        with server.database() as database:
            ids = tables.fill(database, old, shape, rows)
            loop = _sdk_loop_rate(database, ids[: max(1, min(rows // 16, 100))])
            _, estimate = _check(database, "contract")
            spent = _command(database, "contract", *GATED)
            against_loop = {"times the SDK's loop": f"{rows / spent.seconds / loop:.1f}"}
            yield spent.row(f"contract, {rows:,} of {shape}", rows, update, **against_loop, **estimate)


def from_csv(database, old, lines):
    ids = tables.fill(database, old, None, lines // 20)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "owners.csv")
        with path.open("w") as file:
            file.write("task_id,owner\n")
            file.writelines(f"{ids[n] if n < len(ids) else f'unknown-{n}'},user{n % 5000}\n" for n in range(lines))
        spent = _command(database, "owners", "assign", "--from-csv", path)
    yield spent.row(f"{lines:,} lines, {len(ids):,} of them known", lines)
