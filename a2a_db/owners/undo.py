"""Keeping the owners that `owners assign --overwrite` replaces, and putting them back."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import func, select

from a2a_db.batch.job import Context, Outcome, Writes
from a2a_db.batch.rows import Key, Row
from a2a_db.db.database import Database
from a2a_db.db.writes import Insert
from a2a_db.errors import A2ADBError
from a2a_db.formats.notes import Note
from a2a_db.names import PLACEHOLDER_OWNER, Kind
from a2a_db.owners.assign import Assignment, AssignOwners, OwnerSource
from a2a_db.records.originals import task_digest
from a2a_db.records.scope import Records
from a2a_db.records.tables import FORMER_OWNERS


@dataclass
class Overwrite(AssignOwners):
    """Each batch saves the former owners together with its change."""

    def writes(self, context: Context, changes: Sequence[tuple[Key, Assignment]]) -> Writes:
        result, records = super().writes(context, changes), context.layout.records
        if context.kind is Kind.TASKS:
            # A run that resumes another has the same source, and is undone with it.
            source = hashlib.sha256(repr(self.source).encode()).hexdigest()[:32]
            rows = [
                (records.scope, source, task_digest(records.scope, key[0]), change.followers.former_owner, change.owner)
                for key, change in changes
                if change.followers
            ]
            columns = ["tasks_table", "source", "task_digest", "former_owner", "given_owner"]
            result.writes.append(Insert(records.present[FORMER_OWNERS], columns, rows))
        return result


@dataclass
class FormerOwners(OwnerSource):
    # The rows of the last overwrite are those with a higher id than this.
    after: int
    of_batch: dict[str, str] = field(default_factory=dict, repr=False)

    def owners(self, tasks: Sequence[tuple[str, Any]]) -> list[str | Note]:
        return [self.of_batch[task_id] for task_id, _ in tasks]


@dataclass
class Undo(AssignOwners):
    """A task whose owner has changed again since is left alone, so a second undo does nothing."""

    source: FormerOwners

    async def decide(self, context: Context, rows: Sequence[Row]) -> list[Outcome[Assignment]]:
        if context.kind is Kind.PUSH or not rows:
            return [Outcome(row.key) for row in rows]
        records = context.layout.records
        c, by_digest = records.tables.former_owners.c, {task_digest(records.scope, row.key[0]): row for row in rows}
        saved = select(c.task_digest, c.former_owner, c.given_owner).where(c.id > self.source.after)
        former = {}
        for entry in await context.query(
            saved.where(context.backend.among(c.task_digest, [*by_digest])).order_by(c.id)
        ):
            if (row := by_digest[entry.task_digest]).owner == entry.given_owner:
                former[row.key[0]] = PLACEHOLDER_OWNER if entry.former_owner is None else entry.former_owner
        job = AssignOwners(replace(self.source, of_batch=former), overwrite=True, zone=self.zone)
        undone = {o.key: o for o in await job.decide(context, [row for row in rows if row.key[0] in former])}
        return [undone.get(row.key) or Outcome(row.key) for row in rows]


async def last_overwrite(database: Database, records: Records) -> FormerOwners:
    table = records.tables.former_owners
    newest = select(table.c.source).filter_by(tasks_table=records.scope).order_by(table.c.id.desc()).limit(1)
    if FORMER_OWNERS not in records.present or not (found := await database.query(newest)):
        raise A2ADBError("No former owners are saved. Only `owners assign --overwrite` saves them.")
    earlier = select(func.max(table.c.id)).where(
        table.c.tasks_table == records.scope, table.c.source != found[0].source
    )
    [(after,)] = await database.query(earlier)
    return FormerOwners(after or 0)
