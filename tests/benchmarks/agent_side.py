"""The conversion functions and the stores, beside the SDK's.

Each side has a process of its own. They take turns in short rounds, and a figure is the median round.
Results are {"case", "shape", "sdk", "ours"}, in seconds per call.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from statistics import median

from tests.benchmarks.agent_shapes import SHAPES
from tests.support.commands import CHECKOUT, child_environment

ROUNDS = 15
ROUND_SECONDS = 0.015
SMALL, LARGE = "4 messages", "100 messages"
CONVERSIONS = {
    "core_to_compat_task_model": SHAPES,
    "task_model_to_core, 0.3 row": SHAPES,
    "task_model_to_core, 1.0 row": SHAPES,
    "core_to_compat_push_notification_config_model": ("plain", "encrypted"),
    "push_notification_config_model_to_core": ("plain", "encrypted"),
}
METHODS = {
    "get": (SMALL, LARGE),
    "save": (SMALL, LARGE),
    "save a new task": (SMALL, LARGE),
    "list": (SMALL, LARGE),
    "delete": (SMALL,),
    "set_info": (SMALL,),
    "get_info": (SMALL,),
    "get_info_for_dispatch": (SMALL,),
}
# Each of our sides, with the SDK's side that it is compared with. A traced engine has a listener, so it is not stock.
STORES = {"functions": "sdk", "rolling": "sdk", "install": "sdk", "rolling, traced": "sdk, traced"}
PHASES = {"0.3": "compat", "1.0": "contracted"}


def conversions():
    results = []
    with _workers(["sdk", "functions"]) as workers:
        # The cores of a virtual machine differ in speed, and a busy process stays on its own.
        for worker in workers.values():
            os.sched_setaffinity(worker.pid, {min(os.sched_getaffinity(0))})
        for case, shapes in CONVERSIONS.items():
            for shape in shapes:
                times = _race(workers, case, shape)
                results.append({"case": case, "shape": shape, "sdk": times["sdk"], "ours": times["functions"]})
    return results


def stores(database, methods=METHODS):
    """`database` is empty, and is left with the rows of this run."""
    results = []
    database.cli("expand").check()
    with _workers({*STORES, *STORES.values()}, database.url) as workers:
        for label, phase in PHASES.items():
            database.sql("UPDATE a2a_db_state SET phase = :phase", phase=phase)
            for method, shapes in methods.items():
                for shape in shapes:
                    times = _race(workers, [method, label], shape)
                    results += [
                        {
                            "case": f"{method}, {side}, writing {label}",
                            "shape": "push config" if "_info" in method else shape,
                            "sdk": times[rival],
                            "ours": times[side],
                        }
                        for side, rival in STORES.items()
                    ]
    strays = database.sql("SELECT id FROM tasks WHERE owner NOT LIKE '% 0.3 %' AND protocol_version <> '1.0'")
    assert not strays, "a store did not write the format that it was timed for"
    return results


def _race(workers, case, shape):
    rounds = {side: [] for side in workers}
    for _ in range(1 + ROUNDS):
        for side, worker in workers.items():
            print(json.dumps([case, shape, ROUND_SECONDS]), file=worker.stdin, flush=True)
            rounds[side].append(json.loads(worker.stdout.readline()))
    # The first round warms up.
    return {side: median(times[1:]) for side, times in rounds.items()}


@contextmanager
def _workers(sides, *arguments):
    options = {"cwd": CHECKOUT, "env": child_environment(), "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-W", "ignore", "-m", "tests.benchmarks.agent_worker"]
    with ExitStack() as stack:
        yield {
            side: stack.enter_context(subprocess.Popen([*command, side, *arguments], text=True, **options))
            for side in sides
        }
