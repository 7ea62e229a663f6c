"""`a2a-db originals list`, `show`, `restore` and `purge`"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, select, true

from a2a_db.commands import recording
from a2a_db.counting import counted
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.target import Target
from a2a_db.errors import A2ADBError, NotSafeError, UnreadableRowError, UsageError
from a2a_db.formats import encryption
from a2a_db.names import CONTENT, PRIMARY_KEYS, Kind
from a2a_db.options import BatchOptions
from a2a_db.originals import restore
from a2a_db.records import originals
from a2a_db.records.tables import ORIGINALS
from a2a_db.schema import inspection
from a2a_db.schema.layout import Layout


@dataclass
class Entry:
    task_id: str
    config_id: str | None
    saved_by: str
    saved_at: datetime
    reason: str
    quarantined: bool


@dataclass
class Listing:
    total: int
    originals: list[Entry]
    next_step: str


@dataclass
class Shown:
    task_id: str
    config_id: str | None
    saved_by: str
    reason: str
    # The text of each column. A push config stays a token unless a key decrypts it.
    content: dict[str, str | None]


@dataclass
class Handled:
    count: int
    next_step: str
    # For each row that was left as it is: why.
    refused: dict[str, str] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        return 4 if self.refused else 0


async def list_originals(target: Target, *, limit: int = 100) -> Listing:
    """The newest originals, without their content."""
    async with connect(target) as database:
        layout = await inspection.load(database)
        if not (total := await originals.count(database, layout.records)):
            return Listing(0, [], "None: no original is saved.")
        c = layout.records.tables.originals.c
        statement = originals.of_agent(
            layout.records, *c["task_id", "config_id", "saved_by", "saved_at", "reason", "replaced_by"]
        )
        rows = await database.query(statement.order_by(c.id.desc()).limit(limit))
        entries = [Entry(r.task_id, r.config_id, r.saved_by, r.saved_at, r.reason, r.replaced_by is None) for r in rows]
        return Listing(total, entries, "`a2a-db originals show TASK_ID` prints one.")


async def show_originals(
    target: Target, task_id: str, *, encryption_keys: Sequence[encryption.Key] = ()
) -> list[Shown]:
    """The originals of a task and its push configs, with their content, newest first."""
    async with connect(target) as database:
        layout = await inspection.load(database)
        shown = []
        async for original in restore.each(database, layout, await _chosen(database, layout, [task_id], False)):
            content = list(original.content)
            if original.kind is Kind.PUSH and encryption_keys:
                try:
                    content[0] = encryption.unseal(content[0] or b"", encryption_keys)[0]
                except UnreadableRowError as error:
                    raise A2ADBError(
                        f"Cannot show {'/'.join(original.key)!r}: {error}. Give its key, or none."
                    ) from None
            texts = (None if value is None else value.decode(errors="backslashreplace") for value in content)
            config_id = original.key[1] if original.kind is Kind.PUSH else None
            shown.append(
                Shown(
                    task_id,
                    config_id,
                    original.saved_by,
                    original.reason,
                    dict(zip(CONTENT[original.kind], texts, strict=True)),
                )
            )
        return shown


@recording.recorded("originals restore")
async def restore_originals(
    target: Target,
    task_ids: Sequence[str] = (),
    *,
    everything: bool = False,
    force: bool = False,
    encryption_keys: Sequence[encryption.Key] = (),
    allow_triggers: bool = False,
) -> Handled:
    """Put originals back. A row that has changed since is left alone, unless `force` is given."""
    async with connect(target) as database:
        layout = await inspection.load(database, expanded=True)
        await recording.begin(database, layout)
        result = Handled(0, "`a2a-db check` says whether 1.x can read the restored rows.")
        options = BatchOptions(encryption_keys=encryption_keys, allow_triggers=allow_triggers)
        restorer = await restore.Restorer.open(database, layout, options, force=force)
        async for original in restore.each(database, layout, await _chosen(database, layout, task_ids, everything)):
            if why := await restorer.restore(original):
                result.refused["/".join(original.key)] = why
            else:
                result.count += 1
        return result


@recording.recorded("originals purge")
async def purge_originals(
    target: Target,
    task_ids: Sequence[str] = (),
    *,
    everything: bool = False,
    orphans: bool = False,
    force: bool = False,
) -> Handled:
    """Delete originals for good. `orphans` means those of rows that have since been deleted."""
    async with connect(target) as database:
        layout = await inspection.load(database)
        c = layout.records.tables.originals.c
        chosen = await _chosen(database, layout, task_ids, everything or (orphans and not task_ids))
        if orphans:
            chosen &= c.replaced_by.is_not(None)
        elif not force and (
            only_copies := await originals.count(database, layout.records, chosen & c.replaced_by.is_(None))
        ):
            raise NotSafeError(
                f"That includes {counted(only_copies, 'quarantined row')}, of which there is no other copy. "
                "Use --force to delete those too."
            )
        await recording.begin(database, layout)
        result = Handled(0, "`a2a-db originals list` shows what is left.")
        page = originals.of_agent(layout.records, c.id, c.task_id, c.config_id).where(chosen).order_by(c.id).limit(200)
        rows = await database.query(page) if ORIGINALS in layout.records.present else ()
        while rows:
            alive = await _existing_rows(database, layout, [row.task_id for row in rows]) if orphans else set()
            if ids := [row.id for row in rows if (row.task_id, row.config_id) not in alive]:
                result.count += await database.write(partial(originals.remove, records=layout.records, ids=ids))
            rows = await database.query(page.where(c.id > rows[-1].id))
        return result


async def _chosen(database: Database, layout: Layout, task_ids: Sequence[str], everything: bool) -> ColumnElement[bool]:
    if everything == bool(task_ids):
        raise UsageError("Give either task ids or --all.")
    for task_id in task_ids:
        if not await originals.count(
            database, layout.records, originals.of_tasks(database.backend, layout.records, [task_id])
        ):
            raise A2ADBError(f"No original is saved for the task {task_id!r}. See `a2a-db originals list`.")
    return true() if everything else originals.of_tasks(database.backend, layout.records, task_ids)


async def _existing_rows(database: Database, layout: Layout, task_ids: list[str]) -> set[tuple[Any, ...]]:
    found: set[tuple[Any, ...]] = set()
    for kind in layout.row_kinds:
        key = layout.tables[kind].sql.c[PRIMARY_KEYS[kind]]
        rows = await database.query(select(*key).where(database.backend.among(key[0], task_ids)))
        found.update((*row, None)[:2] for row in rows)
    return found
