"""`owners assign`: a task, its push configs, its version row and its events change owner together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone, tzinfo
from typing import Any

from sqlalchemy import ColumnElement, true

from a2a_db.batch.job import Context, Job, Outcome, Writes
from a2a_db.batch.rows import Key, Row
from a2a_db.batch.tally import Count
from a2a_db.db.backend import Backend
from a2a_db.db.table_info import TableInfo
from a2a_db.db.writes import Update
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import codec, timestamps
from a2a_db.formats.notes import SHAPE_ERRORS, Note
from a2a_db.names import PRIMARY_KEYS, Kind
from a2a_db.owners import followers, ownership
from a2a_db.owners.followers import Followers

# Google's ADK makes up a name that starts with this for an anonymous caller.
_ANONYMOUS_PREFIX = "A2A_USER_"


class OwnerSource(ABC):
    needs_metadata = False
    # Who gets a push config whose task is gone.
    owner_of_orphans: str | None = None

    @abstractmethod
    def owners(self, tasks: Sequence[tuple[str, Any]]) -> list[str | Note]:
        """For each task id and metadata text: the owner, or why there is none."""


@dataclass
class Everyone(OwnerSource):
    name: str

    def __post_init__(self) -> None:
        self.owner_of_orphans = self.name

    def owners(self, tasks: Sequence[tuple[str, Any]]) -> list[str | Note]:
        return [self.name] * len(tasks)


@dataclass
class FromMetadata(OwnerSource):
    key: str
    needs_metadata = True

    def owners(self, tasks: Sequence[tuple[str, Any]]) -> list[str | Note]:
        return [self._owner(metadata) for _, metadata in tasks]

    def _owner(self, text: Any) -> str | Note:
        try:
            metadata = codec.loads_like_v03(text)
        except UnreadableRowError:
            return Note.BAD_OWNER
        value = metadata.get(self.key) if isinstance(metadata, dict) else None
        name = str(value) if type(value) is int else value
        if name in (None, "") or (isinstance(name, str) and name.startswith(_ANONYMOUS_PREFIX)):
            return Note.NO_OWNER_FOUND
        return ownership.stored_name(name) if isinstance(name, str) and ownership.can_be_owner(name) else Note.BAD_OWNER


@dataclass(slots=True)
class Assignment:
    owner: str
    # Of a task. From now on its owner can list it, and lists go by this time.
    last_updated: datetime | None = None
    followers: Followers | None = None


@dataclass
class AssignOwners(Job[Assignment]):
    source: OwnerSource
    overwrite: bool
    zone: tzinfo = timezone.utc
    name = "owners"

    def settings(self) -> object:
        return self

    def wanted(self, backend: Backend, kind: Kind, table: TableInfo) -> ColumnElement[bool]:
        if self.overwrite and kind is Kind.TASKS:
            return true()
        return ownership.unowned(backend, table.sql.c.owner)

    def content(self, kind: Kind) -> Sequence[str]:
        if kind is Kind.PUSH:
            return ()
        return ("status", "metadata") if self.source.needs_metadata else ("status",)

    async def decide(self, context: Context, rows: Sequence[Row]) -> list[Outcome[Assignment]]:
        if context.kind is Kind.PUSH:
            return await self._decide_configs(context, rows)
        outcomes, changing = list[Outcome[Assignment]](), dict[str, Followers]()
        for row, owner in zip(rows, self.source.owners([(row.key[0], row.raw[-1]) for row in rows]), strict=True):
            if owner is Note.BAD_OWNER:
                outcomes.append(Outcome(row.key, problem=owner))
            elif isinstance(owner, Note):
                outcomes.append(Outcome(row.key, notes=[owner] if ownership.is_unowned(row.owner) else []))
            elif owner == row.owner:
                outcomes.append(Outcome(row.key))
            else:
                changing[row.key[0]] = Followers(row.owner, owner)
                outcomes.append(Outcome(row.key, Assignment(owner, self._time(row), changing[row.key[0]])))
        await followers.find(context, changing)
        for outcome in outcomes:
            if task := changing.get(outcome.key[0]):
                outcome.counters = (Count.WEBHOOKS_SET_ASIDE,) * len(task.strangers)
        return outcomes

    def _time(self, row: Row) -> datetime | None:
        try:
            timestamp = codec.loads_like_v03(row.raw[0]).get("timestamp")
        except SHAPE_ERRORS:
            return row.last_updated and row.last_updated.replace(tzinfo=None)
        return timestamps.last_updated(timestamps.to_rfc_3339(timestamp, self.zone)[0])

    async def _decide_configs(self, context: Context, rows: Sequence[Row]) -> list[Outcome[Assignment]]:
        """What the tasks leave: configs that 0.3 added to an owned task, and configs whose task is gone."""
        owners = await context.task_owners([row.key[0] for row in rows])
        # In a shared table, a config with no task here may be another agent's.
        orphans = None if context.layout.push_shared else self.source.owner_of_orphans
        found = (owners.get(row.key[0], orphans) for row in rows)
        return [
            Outcome(row.key, None if owner is None or ownership.is_unowned(owner) else Assignment(owner))
            for row, owner in zip(rows, found, strict=True)
        ]

    def writes(self, context: Context, changes: Sequence[tuple[Key, Assignment]]) -> Writes:
        tables, owners = context.layout.tables, [(*key, change.owner) for key, change in changes]
        if context.kind is Kind.PUSH:
            return Writes([Update(context.table, PRIMARY_KEYS[Kind.PUSH], ["owner"], owners)])
        dated = [(*key, change.owner, change.last_updated) for key, change in changes]
        result = Writes([Update(context.table, PRIMARY_KEYS[Kind.TASKS], ["owner", "last_updated"], dated)])
        followers.add_writes(result, context, [change.followers for _, change in changes if change.followers])
        if Kind.EVENTS in tables:
            result.writes.append(Update(tables[Kind.EVENTS], ["task_id"], ["owner"], owners))
        return result
