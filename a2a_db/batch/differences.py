"""Finding the rows whose content has changed between two looks at a table.

The server sums up each row's status and the sizes of its other columns, and a temporary file keeps a hash of that.
The label, the owner and `last_updated` stay out of it, because our own runs change them.
"""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import IO

from sqlalchemy import func, select

from a2a_db.batch import scratch
from a2a_db.batch.rows import Key
from a2a_db.db import bulk
from a2a_db.db.database import Database
from a2a_db.db.digests import RECORD, UNIT
from a2a_db.db.order import Condition, Order
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.names import CONTENT, PRIMARY_KEYS, Kind

_ROWS_PER_PART = 5000
_MOST_IN_DOUBT = 100_000


@dataclass
class _Hashes:
    """Where those of one part of the table are in the file."""

    part: Condition
    offset: int = 0
    size: int = 0


class Differences:
    def __init__(self, database: Database, kind: Kind, table: TableInfo, wanted: Condition, file: IO[bytes]) -> None:
        self.kind, self.table, self.wanted = kind, table, wanted
        self._database, self._file = database, file
        backend, digests, c = database.backend, bulk.digests_of(database.backend), table.sql.c
        first, *others = CONTENT[kind]
        values = [c[first], *(func.coalesce(backend.json_fingerprint(c[name]), -1) for name in others)]
        entry = digests.entry([c[name] for name in PRIMARY_KEYS[kind]], values)
        self._entries = select(digests.joined(entry)).select_from(table.sql).where(wanted)
        self._order: Order | None = None
        self._hashes: list[_Hashes] = []
        # Where the server can tell which rows were written since the first look, only those are read again.
        self._written: Condition | None = None
        self._latest: dict[Key, int] = {}

    async def changed_keys(self) -> list[Key]:
        """The wanted rows that are new or have changed since the last call. The first call finds none."""
        if self._order is None:
            await self._first_look()
            return []
        return await (self._compare_parts() if self._written is None else self._compare_written(self._order))

    async def _first_look(self) -> None:
        database = self._database
        self._order = order = await bulk.order_of(database, self.table, PRIMARY_KEYS[self.kind])
        self._written = await order.written_from_now(database)

        async def visit(session: Session, part: Condition) -> None:
            self._hashes.append(self._store(part, await self._read(session, part)))

        if self._written is not None:
            await order.scan(database, visit, self._hashes.clear)
            return
        async for part in order.parts(database, _ROWS_PER_PART):
            self._hashes.append(self._store(part, await database.read(partial(self._read, part=part))))

    async def _compare_parts(self) -> list[Key]:
        unknown: dict[int, bytes] = {}
        replaced: list[_Hashes] = []
        for number, stored in enumerate(self._hashes):
            entries = await self._database.read(partial(self._read, part=stored.part))
            if (before := self._load(stored)) != (now := array("q", map(hash, entries))):
                new = set(now).difference(before)
                unknown.update((hashed, entry) for hashed, entry in zip(now, entries, strict=True) if hashed in new)
                replaced.append(stored)
                self._hashes[number] = self._store(stored.part, entries)
        # A row may only have moved to another part.
        return [self._key(entry) for entry in self._without_known(unknown, replaced).values()]

    async def _compare_written(self, order: Order) -> list[Key]:
        changed: dict[Key, int] = {}
        in_doubt: dict[int, bytes] = {}

        def settle() -> None:
            changed.update((self._key(entry), h) for h, entry in self._without_known(in_doubt, self._hashes).items())
            in_doubt.clear()

        async def visit(session: Session, part: Condition) -> None:
            assert self._written is not None
            for entry in await self._read(session, part & self._written):
                if (latest := self._latest.get(key := self._key(entry))) is None:
                    in_doubt[hash(entry)] = entry
                elif latest != hash(entry):
                    changed[key] = hash(entry)
            if len(in_doubt) > _MOST_IN_DOUBT:
                settle()

        # Whatever an interrupted scan has found was indeed written.
        await order.scan(self._database, visit, lambda: None)
        settle()
        self._latest |= changed
        return list(changed)

    async def _read(self, session: Session, part: Condition) -> list[bytes]:
        joined = await session.value(self._entries.where(part))
        return bytes(joined).split(bytes([RECORD])) if joined else []

    def _key(self, entry: bytes) -> Key:
        return tuple(
            part.decode(errors="replace") for part in entry.split(bytes([UNIT]))[: len(PRIMARY_KEYS[self.kind])]
        )

    def _store(self, part: Condition, entries: list[bytes]) -> _Hashes:
        offset = self._file.seek(0, 2)
        return _Hashes(part, offset, scratch.append(self._file, array("q", map(hash, entries)).tobytes()))

    def _load(self, stored: _Hashes) -> "array[int]":
        self._file.seek(stored.offset)
        return array("q", self._file.read(stored.size))

    def _without_known(self, entries: dict[int, bytes], known: Iterable[_Hashes]) -> dict[int, bytes]:
        for stored in known if entries else ():
            for hashed in entries.keys() & self._load(stored):
                del entries[hashed]
        return entries
