"""The rows that change owner with a task: its push configs and its version."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from a2a_db.batch.job import Context, Writes
from a2a_db.db.writes import Delete, Expect, Update
from a2a_db.declarations import opaque_columns
from a2a_db.formats import V03, V10
from a2a_db.names import PRIMARY_KEYS, Kind
from a2a_db.owners import ownership
from a2a_db.records import originals
from a2a_db.records.originals import Original

# The tables in which live requests update rows. They only add to the events.
_KEYS = {Kind.PUSH: PRIMARY_KEYS[Kind.PUSH], Kind.VERSIONS: ("task_id",)}


@dataclass(slots=True)
class Followers:
    former_owner: str | None
    owner: str
    # By table, the rows as they were read: the key, and then the owner.
    rows: dict[Kind, list[tuple[Any, ...]]] = field(default_factory=dict)
    # The push configs that another caller set while the task was open to them. They would go on hearing of it.
    strangers: list[Original] = field(default_factory=list)


async def find(context: Context, tasks: Mapping[str, Followers]) -> None:
    """Fill in each task's followers."""
    for kind, key in _KEYS.items():
        if not tasks or (table := context.layout.tables.get(kind)) is None:
            continue
        c = table.sql.c
        more = (
            (c.protocol_version, c.config_data, *(c[name] for name in opaque_columns(kind)))
            if kind is Kind.PUSH
            else ()
        )
        for row in await context.query(
            select(*c[key], c.owner, *more).where(context.backend.among(c.task_id, [*tasks]))
        ):
            if (task := tasks.get(row.task_id)) is None or row.owner == task.owner:
                continue
            if kind is Kind.PUSH and _is_a_strangers(row, task):
                label = V10 if row.protocol_version == V10 else V03
                content, rest = [bytes(row.config_data)], [row._mapping[name] for name in originals.REST[kind]]
                task.strangers.append(
                    Original((row.task_id, row.config_id), "owners", "not-the-owners", label, None, content, rest)
                )
            else:
                task.rows.setdefault(kind, []).append((*row[: len(key)], row.owner))


def _is_a_strangers(config: Any, task: Followers) -> bool:
    # 0.3 inserts a config with no label, and its owner is then only the column's default.
    recorded = config.protocol_version is not None and not ownership.is_unowned(config.owner)
    return recorded and config.owner != task.former_owner and not ownership.is_unowned(task.owner)


def add_writes(result: Writes, context: Context, tasks: Sequence[Followers]) -> None:
    tables = context.layout.tables
    for kind, key in _KEYS.items():
        if found := [(row, task.owner) for task in tasks for row in task.rows.get(kind, ())]:
            result.expected.append(Expect(tables[kind], (*key, "owner"), [row for row, _ in found]))
            result.writes.append(Update(tables[kind], key, ["owner"], [(*row[:-1], owner) for row, owner in found]))
    if strangers := [config for task in tasks for config in task.strangers]:
        table, key = tables[Kind.PUSH], _KEYS[Kind.PUSH]
        as_read = [(*config.key, config.rest[0], *config.content) for config in strangers]
        result.expected.append(Expect(table, (*key, "owner", "config_data"), as_read))
        result.writes.append(Delete(table, key, [config.key for config in strangers]))
        result.writes.append(originals.saving(context.layout.records, Kind.PUSH, strangers, context.now))
