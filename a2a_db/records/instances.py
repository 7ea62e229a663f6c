"""Heartbeats: which rolling stores are serving requests, and in which format they write."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Table, delete, insert, select, update

from a2a_db.db.backend import Backend
from a2a_db.db.database import Database
from a2a_db.records.scope import Records
from a2a_db.records.tables import INSTANCES

# Seconds between the heartbeats of a busy store, and after which a silent one no longer counts.
BEAT_INTERVAL = 10.0
EXPIRY = 300.0


@dataclass(frozen=True)
class Instance:
    process: str
    table: str
    sdk_version: str
    write_format: str
    follows_phase: bool
    seconds_ago: float


def sender_of(tasks_table: str) -> str:
    """The `table_name` under which an instance reports that it sends webhooks with our sender."""
    return f"sender of {tasks_table}"


def beat(connection: Connection, backend: Backend, table: Table, key: dict[str, str], facts: dict[str, Any]) -> None:
    facts = {**facts, "seen_at": backend.now()}
    if connection.execute(update(table).filter_by(**key).values(facts)).rowcount:
        return
    # Each newcomer clears out the dead, so the table is as large as the fleet.
    cutoff = connection.execute(select(backend.now())).scalar_one() - timedelta(seconds=EXPIRY)
    dead = select(table.c.instance_id).where(table.c.seen_at < cutoff).limit(500)
    if ids := connection.execute(dead).scalars().all():
        connection.execute(delete(table).where(table.c.instance_id.in_(ids), table.c.seen_at < cutoff))
    connection.execute(insert(table).values({**key, **facts}))


async def alive(database: Database, records: Records, table_names: Collection[str]) -> list[Instance]:
    if INSTANCES not in records.present:
        return []
    table = records.tables.instances
    statement = select(table, database.backend.now().label("now")).where(table.c.table_name.in_(table_names))
    instances = (
        Instance(
            r.process,
            r.table_name,
            r.sdk_version,
            r.write_format,
            r.follows_phase,
            (r.now - r.seen_at).total_seconds(),
        )
        for r in await database.query(statement.order_by(table.c.process))
    )
    return [instance for instance in instances if instance.seconds_ago < EXPIRY]
