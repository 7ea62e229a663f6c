"""Ordinary 0.3 tasks and push configs, key for key as a2a-sdk 0.3.26 dumps them. A seed fixes each one."""

import base64
import json
import random
from contextlib import nullcontext
from datetime import datetime, timedelta, timezone
from uuid import UUID

from tests.support import sdk
from tests.support.driver import Driver

PROSE = """
please find the cheapest flight from Lisbon to Zürich next week and book a quiet hotel near the station
I have compared three offers for your team but two of them need approval before we can confirm the order
the invoice total is €1,240.50 including tax while the "final" report lists 17 open items for review
could you summarise this contract check the delivery date and send a short note to our office in 東京
"""
WORDS = PROSE.split()
STATES = ("completed",) * 6 + ("working", "input-required", "failed", "canceled")
EPOCH = datetime(2025, 7, 1, tzinfo=timezone.utc)
TEMPLATES = 500
BATCH = 5000
CREATE_TEMPLATES = (
    "CREATE TEMPORARY TABLE templates (number INTEGER PRIMARY KEY, artifacts {text}, history {text}, metadata {text})"
)
CREATE_BATCH = (
    "CREATE TEMPORARY TABLE batch (id VARCHAR(36), context_id VARCHAR(36), status VARCHAR(200), template INTEGER)"
)


def _uuid(chance):
    return str(UUID(int=chance.getrandbits(128), version=4))


def _text(chance, words):
    return " ".join(chance.choices(WORDS, k=words)).capitalize() + "."


def _status(chance):
    timestamp = EPOCH + timedelta(microseconds=chance.randrange(180 * 86_400 * 10**6))
    return {"message": None, "state": chance.choice(STATES), "timestamp": timestamp.isoformat()}


def _text_part(chance):
    return {"kind": "text", "metadata": None, "text": _text(chance, chance.randint(12, 32))}


def _data_part(chance):
    data = {"count": chance.randint(1, 99), "price": chance.randint(100, 9999) + 0.25, "urgent": False}
    return {"data": data | {"tags": chance.choices(WORDS, k=2)}, "kind": "data", "metadata": None}


def _file_part(chance):
    content = base64.b64encode(chance.randbytes(chance.randint(40, 80))).decode()
    file = {"bytes": content, "mimeType": "application/pdf", "name": f"offer-{chance.randint(1, 999)}.pdf"}
    return {"file": file, "kind": "file", "metadata": None}


def _message(chance, number, task_id, context_id):
    attachments = {1: [_data_part], 2: [_file_part]}.get(number % 4, [])
    return {
        "contextId": context_id,
        "extensions": None,
        "kind": "message",
        "messageId": _uuid(chance),
        "metadata": None,
        "parts": [part(chance) for part in (_text_part, *attachments)],
        "referenceTaskIds": None,
        "role": "agent" if number % 2 else "user",
        "taskId": task_id,
    }


def task(seed=0, *, messages=4, id=None, context_id=None, **fields):
    """About 2.7 kB by default. `fields` replace top-level keys, such as `status` or `metadata`."""
    chance = random.Random(f"task {seed}")
    drawn = _uuid(chance), _uuid(chance)
    id, context_id = id or drawn[0], context_id or drawn[1]
    artifact = {
        "artifactId": _uuid(chance),
        "description": None,
        "extensions": None,
        "metadata": None,
        "name": "answer",
        "parts": [_text_part(chance)],
    }
    return {
        "artifacts": [artifact],
        "contextId": context_id,
        "history": [_message(chance, number, id, context_id) for number in range(messages)],
        "id": id,
        "kind": "task",
        "metadata": {"channel": chance.choice(["web", "mail", "api"]), "attempt": chance.randint(1, 3)},
        "status": _status(chance),
    } | fields


def tasks(count, **options):
    return [task(seed, **options) for seed in range(count)]


def push_config(seed=0, **fields):
    chance = random.Random(f"push config {seed}")
    return {
        "authentication": {"credentials": chance.randbytes(16).hex(), "schemes": ["Bearer"]},
        "id": _uuid(chance),
        "token": chance.randbytes(12).hex(),
        "url": f"https://hooks.invalid/a2a/{chance.randint(1, 9999)}",
    } | fields


def fill(database, rows, *, old=None, seed=0, messages=4, tasks_table="tasks", push_table=None):
    """Has 0.3 create its tables, inserts tasks in the form that it stores, and returns their ids.

    Passing the `old` driver saves starting one.
    """
    with nullcontext(old) if old else Driver(sdk.OLD) as driver:
        driver.store(database.url, tasks_table=tasks_table, push_table=push_table).initialize().close()

    chance = random.Random(f"fill {seed}")
    ids = [_uuid(chance) for _ in range(rows)]
    if database.server.stores_rows_in_key_order:
        # The table ends up in this order anyway, and random inserts into it are many times slower.
        ids.sort()
    templates = [_template(seed, number, messages) for number in range(min(rows, TEMPLATES))]
    with database.session() as session:
        # The server builds the rows from templates: the drivers are slow to send large values.
        session.sql(CREATE_TEMPLATES.format(text=database.server.long_text))
        session.sql(CREATE_BATCH)
        if templates:
            session.many("INSERT INTO templates VALUES (:number, :artifacts, :history, :metadata)", templates)
        copy = _copy_statement(database, tasks_table)
        for start in range(0, rows, BATCH):
            batch = [_row(chance, id, len(templates)) for id in ids[start : start + BATCH]]
            session.sql("BEGIN")
            session.many("INSERT INTO batch VALUES (:id, :context_id, :status, :template)", batch)
            session.sql(copy)
            session.sql("COMMIT")
            session.sql(database.server.empty_table.format("batch"))
    return ids


def _template(seed, number, messages):
    sample = task(f"{seed} {number}", messages=messages, id="<task>", context_id="<context>")
    return {"number": number} | {key: json.dumps(sample[key]) for key in ("artifacts", "history", "metadata")}


def _row(chance, task_id, templates):
    status, template = json.dumps(_status(chance)), chance.randrange(templates)
    return {"id": task_id, "context_id": _uuid(chance), "status": status, "template": template}


def _copy_statement(database, table):
    history = "REPLACE(REPLACE(history, '<task>', id), '<context>', context_id)"
    documents = map(database.server.text_to_json.format, ("status", "artifacts", history, "metadata"))
    return (
        f"INSERT INTO {database.quote(table)} (id, context_id, kind, status, artifacts, history, metadata) "
        f"SELECT id, context_id, 'task', {', '.join(documents)} "
        "FROM batch LEFT JOIN templates ON number = template"
    )
