"""What 0.3 left in the database: ordinary tasks, untidy ones, and push configs, most of them encrypted."""

from functools import reduce

from tests.support import samples

TASKS, CONFIGS = "tasks", "push_notification_configs"
TIMESTAMPS = [None, "", "2025-07-02 18:43:53", "2025-07-02T18:43:53+0200", "2025-07-02", "1751474633", "yesterday"]
FILE_BYTES = ["QQ", "----____QUJD", "data:text/plain;base64,aGk=", "a,b\nc,d"]
PARTS = [
    *({"kind": "file", "file": {"bytes": content}} for content in FILE_BYTES),
    {"kind": "data", "data": {"count": 3, "big": 9007199254740993}},
    {"kind": "data", "data": {"value": 1, "more": 2}, "metadata": {"data_part_compat": True}},
    {"kind": "text", "text": "nul \0 inside"},
]
UNTIDY = [
    *({"status": {"state": "completed", "timestamp": timestamp}} for timestamp in TIMESTAMPS),
    *({"artifacts": [{"artifactId": "untidy", "parts": [part]}]} for part in PARTS),
]


def beyond_1x(engine_name):
    """Metadata that 0.3 holds and 1.x cannot. MariaDB refuses deep JSON, and MySQL a huge number."""
    return {"huge": 10**400} if engine_name == "mariadb" else reduce(lambda inner, _: {"in": inner}, range(40), {})


def fill(database, old, key, ordinary):
    """The same rows every time. Returns the tasks' ids."""
    ids = samples.fill(database, ordinary, old=old)
    cases = [*UNTIDY, *[{"metadata": beyond_1x(database.engine_name)}] * 2]
    untidy = [samples.task(f"untidy {number}", **fields) for number, fields in enumerate(cases)]
    ids += [task["id"] for task in untidy]
    plain, encrypting = old.store(database.url), old.store(database.url, encryption_key=key)
    plain.save_many(untidy)
    for number, task_id in enumerate(ids[-30:]):
        fields = {} if number % 3 else {"authentication": {"schemes": ["Basic", "Bearer"], "credentials": "both"}}
        (encrypting if number % 5 else plain).set_config(task_id, samples.push_config(number, **fields))
    plain.close()
    encrypting.close()
    return ids
