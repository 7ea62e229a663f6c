"""Rows as real 0.3 agents wrote them, each beside the tidy row that means the same."""

import base64
import json

from sqlalchemy.exc import DBAPIError

from tests.journey.steps import set_column
from tests.support import samples

TIMESTAMPS = [
    (None, None),
    ("", None),
    ("2025-07-02T18:43:53.974294", "2025-07-02T18:43:53.974294Z"),
    ("2025-07-02 18:43:53", "2025-07-02T18:43:53Z"),
    ("2025-07-02T18:43:53+0200", "2025-07-02T16:43:53Z"),
    ("2025-07-02t16:43:53z", "2025-07-02T16:43:53Z"),
    ("2025-07-02T16:43:53+00:00Z", "2025-07-02T16:43:53Z"),
    ("2025-07-02", "2025-07-02T00:00:00Z"),
    ("2025-07-02T18:43Z", "2025-07-02T18:43:00Z"),
    ("2025-07-02T18:43:53.1234567891Z", "2025-07-02T18:43:53.123456789Z"),
    ("1751474633", "2025-07-02T16:43:53Z"),
    ("yesterday", None),
    ("02/07/2025", None),
]
FILES = [
    ({"bytes": "QQ"}, {"bytes": "QQ=="}),
    ({"bytes": "QUJD\nREVG\n"}, {"bytes": "QUJDREVG"}),
    ({"bytes": "----____QUJD"}, {"bytes": "++++////QUJD"}),
    ({"bytes": "data:text/plain;base64,aGk="}, {"bytes": "aGk=", "mimeType": "text/plain"}),
    ({"bytes": "data:text/plain;base64,aGk=", "mimeType": "a/b"}, {"bytes": "aGk=", "mimeType": "a/b"}),
    ({"bytes": "a,b\nc,d"}, {"bytes": base64.b64encode(b"a,b\nc,d").decode()}),
]
PARTS = [
    {"kind": "data", "data": {"count": 3, "big": 9007199254740993, "huge": 10**29 + 1}},
    {"kind": "text", "text": "a\x00b é 😀"},
    {"kind": "text", "text": "", "metadata": {}},
    {"kind": "file", "file": {"uri": "https://files.invalid/a", "name": "a"}},
]
FLAGGED = {"kind": "data", "data": {"value": 1, "more": 2}, "metadata": {"data_part_compat": True}}

# The text of a metadata column that 1.x cannot hold. Each server refuses some of these itself.
UNHOLDABLE = {
    "nested-too-deep": '{"a":' * 40 + "1" + "}" * 40,
    "number-out-of-range": '{"a": 1e400}',
    "number-out-of-range nan": '{"a": NaN}',
    "lone-surrogate": '{"a": "\\ud800"}',
}
NOT_A_TASK = "not-a2a-data"


def with_timestamp(id, timestamp):
    return samples.task(id, id=id, messages=1, status={"state": "working", "timestamp": timestamp})


def with_part(id, part):
    return samples.task(id, id=id, messages=1, artifacts=[{"artifactId": "a", "parts": [part]}])


def tasks(*, tidy=False):
    return [
        *samples.tasks(3),
        samples.task("bare", id="bare", artifacts=None, history=None, metadata=None),
        *(with_timestamp(f"time-{n}", pair[tidy]) for n, pair in enumerate(TIMESTAMPS)),
        *(with_part(f"file-{n}", {"kind": "file", "file": pair[tidy]}) for n, pair in enumerate(FILES)),
        *(with_part(f"part-{n}", part) for n, part in enumerate(PARTS)),
    ]


def configs():
    """By task id."""
    several = {"credentials": "secret", "schemes": ["Basic", "Bearer"]}
    return {
        "time-0": samples.push_config(0),
        "time-1": samples.push_config(1, authentication=several),
        "time-2": samples.push_config(2, authentication=None, token=None),
    }


def add_unholdable(database, store):
    """Returns the kind of each row that the server took, by id."""
    added = {}
    for id, text in UNHOLDABLE.items():
        store.save(samples.task(id, id=id))
        try:
            set_column(database, id, "metadata", text)
            added[id] = id.split()[0]
        except DBAPIError:
            store.delete(id)
    return added


def add_not_a_task(database, store, id=NOT_A_TASK):
    store.save(samples.task(id=id))
    set_column(database, id, "status", json.dumps(["private words"]))
    return {id: NOT_A_TASK}
