"""Timing whole commands, and printing results."""

import os
import sys
import tempfile
import time
from dataclasses import dataclass


@dataclass
class Timed:
    seconds: float
    # The largest of the command's processes.
    megabytes: float
    output: str


def timed(database, *args):
    """Runs one of our commands from start-up to exit."""
    with tempfile.TemporaryFile("w+") as log, tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = database.spawn(*args, stdout=output, stderr=log)
        peak = 0
        # The kernel's own maximum for a child would include this process's size at the fork.
        while process.poll() is None:
            peak = max(peak, _peak_kilobytes(process.pid))
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{args} exited {process.returncode}: {log.read()}")
        output.seek(0)
        return Timed(seconds, peak / 1024, output.read())


def _peak_kilobytes(pid):
    try:
        with open(f"/proc/{pid}/status") as status, open(f"/proc/{pid}/task/{pid}/children") as children:
            own = next((int(line.split()[1]) for line in status if line.startswith("VmHWM")), 0)
            return max([own, *map(_peak_kilobytes, children.read().split())])
    except OSError:
        return 0


def cpu_seconds(database):
    """Those used so far by this process, its finished children, and the server."""
    own = sum(os.times()[:4])
    return own if database.engine_name == "sqlite" else own + _tree_seconds(database.server._daemon._process.pid)


def _tree_seconds(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat, open(f"/proc/{pid}/task/{pid}/children") as children:
            ticks = sum(map(int, stat.read().rpartition(")")[2].split()[11:15]))
            return ticks / os.sysconf("SC_CLK_TCK") + sum(map(_tree_seconds, children.read().split()))
    except OSError:
        return 0


def settle(database):
    """Keeps one step's clean-up and write-back out of the next one's time."""
    if database.engine_name == "postgresql":
        database.sql("VACUUM ANALYZE")
        database.sql("CHECKPOINT")
    elif database.engine_name != "sqlite":
        database.sql("ANALYZE TABLE tasks")
    os.sync()


def _announced(row):
    """A table takes minutes, so each row is shown as it is measured."""
    print(row, file=sys.stderr)
    return row


def print_table(title, rows):
    rows = list(map(_announced, rows))
    if not rows:
        return
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] * len(headings), *([row.get(heading, "") for heading in headings] for row in rows)]
    print(f"\n## {title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n", flush=True)
