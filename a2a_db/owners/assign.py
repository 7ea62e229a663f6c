"""`owners assign`: a task, its push configs, its version row and its events change owner together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, literal, null, select, true

from a2a_db.batch.job import Job, Outcome
from a2a_db.db.backend import Backend, Expression
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import codec
from a2a_db.formats.notes import Note
from a2a_db.names import PRIMARY_KEYS, Kind
from a2a_db.owners import ownership
from a2a_db.schema.layout import Layout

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


@dataclass
class AssignOwners(Job):
    source: OwnerSource
    overwrite: bool
    name = "owners"

    def settings(self) -> object:
        return self

    def wanted(self, backend: Backend, kind: Kind, table: TableInfo) -> ColumnElement[bool]:
        if self.overwrite and kind is Kind.TASKS:
            return true()
        return ownership.unowned(backend, table.sql.c.owner)

    def columns(self, backend: Backend, kind: Kind, table: TableInfo) -> list[Expression]:
        c = table.sql.c
        return [c.owner, backend.json_text(c.metadata) if self._reads_metadata(kind) else null()]

    def size(self, backend: Backend, kind: Kind, table: TableInfo) -> Expression:
        if not self._reads_metadata(kind):
            return literal(0)
        return func.coalesce(backend.json_size(table.sql.c.metadata), 0)

    def _reads_metadata(self, kind: Kind) -> bool:
        return kind is Kind.TASKS and self.source.needs_metadata

    async def decide(self, session: Session, layout: Layout, kind: Kind, rows: Sequence[Any]) -> list[Outcome]:
        if kind is Kind.PUSH:
            return await self._decide_configs(session, layout, rows)
        outcomes = []
        for row, owner in zip(rows, self.source.owners([(row[0], row[2]) for row in rows]), strict=True):
            if owner is Note.BAD_OWNER:
                outcomes.append(Outcome(row[:1], problem=owner.value))
            elif isinstance(owner, Note):
                outcomes.append(Outcome(row[:1], notes=[owner] if ownership.is_unowned(row[1]) else []))
            else:
                outcomes.append(Outcome(row[:1], None if owner == row[1] else owner))
        return outcomes

    async def _decide_configs(self, session: Session, layout: Layout, rows: Sequence[Any]) -> list[Outcome]:
        """What the tasks leave: configs that 0.3 added to an owned task, and configs whose task is gone."""
        tasks = layout.tables[Kind.TASKS].sql.c
        statement = select(tasks.id, tasks.owner).where(session.backend.among(tasks.id, [row[0] for row in rows]))
        owners = {row.id: row.owner for row in await session.rows(statement)} if rows else {}
        # In a shared table, a config with no task here may be another agent's.
        orphans = None if layout.push_shared else self.source.owner_of_orphans
        found = (owners.get(row[0], orphans) for row in rows)
        return [
            Outcome(row[:2], None if ownership.is_unowned(owner) else owner)
            for row, owner in zip(rows, found, strict=True)
        ]

    async def apply(self, session: Session, layout: Layout, kind: Kind, outcomes: Sequence[Outcome]) -> None:
        backend = session.backend
        await session.update_rows(
            layout.tables[kind], PRIMARY_KEYS[kind], ["owner"], [(*o.key, o.change) for o in outcomes]
        )
        if kind is Kind.PUSH:
            return
        owners = {outcome.key[0]: outcome.change for outcome in outcomes}
        for dependent in (Kind.PUSH, Kind.VERSIONS, Kind.EVENTS):
            if (table := layout.tables.get(dependent)) is None:
                continue
            key = PRIMARY_KEYS.get(dependent, ("task_id",))
            statement = select(*table.sql.c[key]).where(backend.among(table.sql.c.task_id, list(owners)))
            if dependent is Kind.PUSH and not self.overwrite:
                statement = statement.where(ownership.unowned(backend, table.sql.c.owner))
            # Waiting here would hold the tasks' locks meanwhile, so a taken row fails the batch, which is retried.
            locked = set(map(tuple, await session.rows(statement.with_for_update(nowait=True))))
            if rows := [(*row, owners[row[0]]) for row in locked if row[0] in owners]:
                await session.update_rows(table, key, ["owner"], rows)
