"""Short ways to take a step, and to look at what it left."""

import asyncio
import json

from a2a_db import api
from tests.support import samples

PUSH = "push_notification_configs"
OPEN_GATE = api.GateOptions(quiet_period=0, yes=True)

TABLE_NAMES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table'",
    "postgresql": "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
}


async def migrate(target, **options):
    return await api.migrate(target, api.BatchOptions(**options))


async def contract(target, gate=OPEN_GATE, *, quarantine=False, **options):
    return await api.contract(target, api.BatchOptions(**options), gate, quarantine=quarantine)


async def rollback(target, gate=OPEN_GATE, *, quarantine=False, **options):
    return await api.rollback(target, api.BatchOptions(**options), gate, quarantine=quarantine)


async def check(target, step=None, gate=OPEN_GATE, **options):
    return await api.check(target, step, api.BatchOptions(**options), gate)


async def expanded(database, old, rows, owner=None, **options):
    """Fills a 0.3 database, expands it, and returns the task ids in the order of the key."""
    samples.fill(database, rows, old=old, **options)
    await api.expand(api.Target(database.url), legacy_owner=owner)
    return [id for (id,) in database.sql("SELECT id FROM tasks ORDER BY id")]


def labels(database, table="tasks"):
    return dict(database.sql(f"SELECT protocol_version, COUNT(*) FROM {table} GROUP BY protocol_version"))


def column(database, task_id, name):
    return database.sql(f"SELECT {name} FROM tasks WHERE id = :id", id=task_id)[0][0]


def set_column(database, task_id, name, value):
    """Writes a JSON column: a string as it is, anything else as JSON."""
    text = value if isinstance(value, str) else json.dumps(value)
    database.sql(f"UPDATE tasks SET {name} = :text WHERE id = :id", text=text, id=task_id)


def everything(database):
    """Every row of every table but the history, which also notes runs that change nothing."""
    with database.session() as session:
        names = session.sql(TABLE_NAMES.get(database.engine_name, "SHOW TABLES"))
        return {
            name: sorted(session.sql(f"SELECT * FROM {name}"), key=repr)
            for (name,) in names
            if name != "a2a_db_history"
        }


def problems(result):
    """The kind of each row that needs a decision, by id."""
    return {id: kind for tally in result.tables.values() for kind, rows in tally.problems.items() for id in rows.ids}


def findings(result):
    return {finding.code: finding for finding in result.findings}


async def until(condition):
    """Lets other tasks run meanwhile. The test's own time limit ends a wait that is in vain."""
    while not condition():
        await asyncio.sleep(0.02)
