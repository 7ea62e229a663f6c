"""Further worker processes. One gets its orders on stdin, so that no secret shows in the process list."""

import asyncio
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from a2a_db.batch.checkpoint import Range
from a2a_db.batch.job import Job
from a2a_db.batch.ledger import MemoryLedger, TableLedger
from a2a_db.batch.worker import work
from a2a_db.db.connecting import connect
from a2a_db.db.target import Target
from a2a_db.errors import A2ADBError
from a2a_db.options import BatchOptions
from a2a_db.schema import inspection

_START = """import sys; sys.path[:] = {path!r}
from a2a_db import process; process.collect_rarely()
from a2a_db.batch import helper; helper.main()"""


@dataclass(frozen=True)
class Orders:
    target: Target
    job: Job[Any]
    options: BatchOptions
    # The id of a run in the database or, for a dry run, this process's own ranges.
    share: str | list[Range]


async def run(orders: Orders, on_range: Callable[[Range], None]) -> None:
    """Run a helper to its end, passing on what it reports of a dry run. Cancelling this ends the process.

    A helper that fails says nothing: the caller takes over its ranges, and so meets the same error.
    """
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", _START.format(path=sys.path)),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        limit=2**26,
    )
    assert process.stdin and process.stdout
    try:
        process.stdin.write(pickle.dumps(orders))
        async for line in process.stdout:
            if line.endswith(b"\n"):
                on_range(msgspec.json.decode(line, type=Range))
    finally:
        process.stdin.close()
        if process.returncode is None:
            process.kill()
        await process.wait()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    orders = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        asyncio.run(_work(orders))
    except A2ADBError:
        sys.exit(1)


def _exit_with_parent() -> None:
    """The pipe closes even when the parent is killed."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


async def _work(orders: Orders) -> None:
    async def report(claimed: Range | None) -> None:
        if claimed and orders.options.dry_run:
            sys.stdout.buffer.write(msgspec.json.encode(claimed) + b"\n")
            sys.stdout.flush()

    async with connect(orders.target) as database:
        layout = await inspection.load(database)
        ledger = (
            TableLedger(layout.records, orders.share) if isinstance(orders.share, str) else MemoryLedger(orders.share)
        )
        await work(database, layout, orders.job, ledger, orders.options, report)
