"""What a live 0.3 client notices while the schema changes, and how quickly the tools start."""

import asyncio
import statistics
import sys
import threading
import time
from contextlib import contextmanager, nullcontext

from a2a_db import api
from tests.benchmarks.measure import settle
from tests.support import samples, sdk
from tests.support.commands import run

HELD_SECONDS = 3
RISK_RUNS = 10
PLAIN_GRANT = "GRANT ALL ON {database}.* TO {user}"


def startup(database, old):
    samples.fill(database, 10, old=old)
    database.cli().check()
    commands = {
        "current": (lambda: sdk.sdk_cli(sdk.STOCK, database.url, "current"), lambda: database.cli("current")),
        "--help": (lambda: sdk.sdk_cli(sdk.STOCK, "", "--help"), lambda: run(sys.executable, "-m", "a2a_db", "--help")),
        "expand, with nothing to do": (lambda: sdk.sdk_cli(sdk.STOCK, database.url), database.cli),
    }
    for name, pair in commands.items():
        rounds = [[_seconds(command) for command in pair] for _ in range(7)]
        theirs, ours = map(statistics.median, zip(*rounds, strict=True))
        yield {"command": name, "SDK s": f"{theirs:.2f}", "ours s": f"{ours:.2f}"}


def _seconds(command):
    started = time.perf_counter()
    command().check()
    return time.perf_counter() - started


@contextmanager
def _open_transaction(database):
    """A transaction that has read the tasks, and ends by itself."""
    begun = threading.Event()

    def hold():
        with database.open_transaction("SELECT id FROM tasks LIMIT 1"):
            begun.set()
            time.sleep(HELD_SECONDS)

    thread = threading.Thread(target=hold)
    thread.start()
    begun.wait()
    yield
    thread.join()


def expand(database, old, rows):
    samples.fill(database, rows, old=old)
    tools = {"SDK": lambda *args: sdk.sdk_cli(sdk.STOCK, database.url, *args), "ours": database.cli}
    for blocked in (False, True) if database.engine_name != "sqlite" else (False,):
        for name, tool in tools.items():
            settle(database)
            store = old.store(database.url)
            with store.traffic(pause=0.002) as traffic, _open_transaction(database) if blocked else nullcontext():
                seconds = _seconds(tool)
            store.close()
            yield {
                "tool": name,
                "rows": f"{rows:,}",
                "open transaction": f"{HELD_SECONDS} s" if blocked else "no",
                "seconds": f"{seconds:.1f}",
                "worst wait s": f"{traffic.worst_wait:.3f}",
                "failed": f"{len(traffic.failures)} of {traffic.requests}",
            }
            sdk.sdk_cli(sdk.STOCK, database.url, "downgrade", "base").check()


def lock_risk(server, old):
    """How often a schema change deadlocks a save on MySQL and MariaDB, under one client that never pauses."""
    if server.engine_name not in ("mysql", "mariadb"):
        return
    for rows in (100, 20_000):
        with server.database() as database:
            samples.fill(database, rows, old=old)
            for role, url in (("admin", database.url), ("plain", server.create_user(database, PLAIN_GRANT).url)):
                failed, worst, started = 0, 0.0, time.perf_counter()
                for _ in range(RISK_RUNS):
                    store = old.store(database.url)
                    with store.traffic(max_tasks=20) as traffic:
                        asyncio.run(api.expand(api.Target(url)))
                    store.close()
                    failed, worst = failed + len(traffic.failures), max(worst, traffic.worst_wait)
                    sdk.sdk_cli(sdk.STOCK, database.url, "downgrade", "base").check()
                    # MySQL allows a table 64 instant changes between rebuilds.
                    database.sql("OPTIMIZE TABLE tasks, push_notification_configs")
                yield {
                    "rows": f"{rows:,}",
                    "role": role,
                    f"failed saves in {RISK_RUNS} runs": failed,
                    "worst wait s": f"{worst:.3f}",
                    "seconds a run": f"{(time.perf_counter() - started) / RISK_RUNS:.1f}",
                }
