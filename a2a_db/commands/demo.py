"""The database that `a2a-db demo` starts from: what a 0.3 agent leaves behind, warts included."""

import uuid
from datetime import datetime, timedelta, timezone
from typing import Any

from sqlalchemy import Column, MetaData, Table, insert

from a2a_db.db.connecting import connect
from a2a_db.db.target import Target
from a2a_db.formats import codec, push_configs, tasks
from a2a_db.names import CONTENT, Kind
from a2a_db.schema import definitions

TASKS = 500

_USERS = ("alice", "bob", "carol")


async def fill(target: Target) -> None:
    rows = [_task(number) for number in range(TASKS)]
    # Some frameworks wrote local time with no zone, and some sent text where base64 belongs.
    for row in rows[:3]:
        row["status"]["timestamp"] = "2025-07-02 18:43:53"
    rows[3]["history"][0]["parts"].append({"kind": "file", "file": {"bytes": "a,b\n1,2", "mimeType": "text/csv"}})
    hook = {"id": "hook", "url": "https://example.com/a2a"}
    configs = [
        {"task_id": row["id"], "config_id": "hook", "config_data": codec.dumps(push_configs.to_v03(hook))}
        for row in rows[::10]
    ]
    async with connect(target, create=True) as database, database.engine.begin() as connection:
        for kind, values in ((Kind.TASKS, rows), (Kind.PUSH, configs)):
            columns = definitions.definition(database.backend, kind, None, kind.value).c
            old = (
                Column(c.name, c.type, primary_key=c.primary_key, nullable=c.nullable)
                for c in columns
                if c.name not in definitions.AT_HEAD.columns[kind]
            )
            table = Table(kind.value, MetaData(), *old)
            await connection.run_sync(table.create)
            await connection.execute(insert(table), values)


def _task(number: int) -> dict[str, Any]:
    moment = datetime(2025, 7, 1, tzinfo=timezone.utc) + timedelta(minutes=number)
    question = {
        "messageId": str(uuid.uuid4()),
        "role": "ROLE_USER",
        "parts": [{"text": f"Where is order {number}?"}],
    }
    answer = {"artifactId": str(uuid.uuid4()), "parts": [{"data": {"order": number, "shipped": True}}]}
    status = {"state": "TASK_STATE_COMPLETED", "timestamp": moment.isoformat()}
    content = tasks.to_v03((status, [answer], [question], {"user": _USERS[number % len(_USERS)]}))
    ids = {"id": str(uuid.uuid4()), "context_id": str(uuid.uuid4()), "kind": "task"}
    return {**ids, **dict(zip(CONTENT[Kind.TASKS], content, strict=True))}
