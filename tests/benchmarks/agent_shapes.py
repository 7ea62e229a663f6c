"""The tasks and push configs that the agent-side benchmarks use, as 0.3 stores them."""

import base64
import random

from tests.support import samples


def _holding(seed, part):
    task = samples.task(seed, messages=1)
    task["artifacts"][0]["parts"] = [{"metadata": None, **part}]
    return task


def _tree(depth):
    return {"level": depth, "name": "node", "children": [_tree(depth - 1)]} if depth else {"leaf": True}


def _large_file(seed):
    content = base64.b64encode(random.Random(seed).randbytes(1_000_000)).decode()
    return _holding(seed, {"kind": "file", "file": {"bytes": content, "mimeType": "image/png", "name": "scan.png"}})


def _wide_data(seed):
    rows = [{"id": n, "name": f"item {n}", "price": n + 0.5, "sold": n % 2 == 0} for n in range(500)]
    return _holding(seed, {"kind": "data", "data": {"rows": rows}})


SHAPES = {
    "1 message": lambda seed: samples.task(seed, messages=1),
    "4 messages": lambda seed: samples.task(seed, messages=4),
    "100 messages": lambda seed: samples.task(seed, messages=100),
    "1 MB file": _large_file,
    "deep data": lambda seed: _holding(seed, {"kind": "data", "data": _tree(12)}),
    "wide data": _wide_data,
}
