"""How to change a live table on an engine: which statements, and how to run or print them."""

import asyncio
import hashlib
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from itertools import count
from typing import Any

from sqlalchemy import Column, Table
from sqlalchemy.schema import CreateTable

from a2a_db.db.backend import Backend
from a2a_db.db.catalog import Catalog
from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.errors import A2ADBError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """Statements that belong together. An empty `summary` marks housekeeping, which is not reported."""

    summary: str
    statements: tuple[str, ...]
    # The live table that the step must lock, if any.
    table: TableInfo | None = None
    # Whether it works through every row, which it does beside traffic where the engine can.
    builds: bool = False
    # What a script runs first, where a live run would look at the catalog.
    script_first: str = ""


Done = Callable[[Step], None]


class Ddl(ABC):
    longest_index_name = 9999
    # Where an online index build can fail a save: up to how many rows traffic is made to wait for the build instead.
    most_rows_under_lock = 0

    def __init__(self, backend: Backend, catalog: Catalog) -> None:
        self.backend = backend
        self.catalog = catalog
        self.dialect = backend.plain_dialect
        self.quote = backend.quote
        self.name = backend.qualified

    def literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def index_name(self, name: str) -> str:
        """Shorten a name as SQLAlchemy does, so that it matches one that the SDK made."""
        if len(name.encode()) <= self.longest_index_name:
            return name
        digest = hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()
        return f"{name.encode()[: self.longest_index_name - 8].decode(errors='ignore')}_{digest[-4:]}"

    def free_index_name(self, table: TableInfo, name: str) -> str:
        """`name`, numbered if another index has it. An invalid index on `table` gives its name up."""
        taken = table.taken_names | {index.name for index in table.indexes}
        taken -= {index.name for index in table.indexes if not index.valid}
        candidates = (self.index_name(f"{name}_{number}" if number > 1 else name) for number in count(1))
        return next(candidate for candidate in candidates if candidate not in taken)

    def column(self, column: Column[Any], default: str | None) -> str:
        clause = "" if default is None else f" DEFAULT {self.literal(default)}"
        return f"{self.quote(column.name)} {column.type.compile(self.dialect)}{clause}"

    def column_list(self, columns: Sequence[str]) -> str:
        return ", ".join(map(self.quote, columns))

    def create_table(self, table: Table) -> tuple[str, ...]:
        """Statements that run as one unit, so that a kill leaves no table without its indexes."""
        create = str(CreateTable(table, if_not_exists=True).compile(dialect=self.dialect)).strip()
        return (
            create.replace(", \n", ",\n"),
            *(self.plain_index(table, *index) for index in self.indexes_of(table)),
        )

    def indexes_of(self, table: Table) -> list[tuple[str, list[str]]]:
        return sorted((self.index_name(str(index.name)), index.columns.keys()) for index in table.indexes)

    def plain_index(self, table: TableInfo | Table, name: str, columns: Sequence[str]) -> str:
        return f"CREATE INDEX IF NOT EXISTS {self.quote(name)} ON {self.name(table)} ({self.column_list(columns)})"

    def grant(self, table: Table, privileges: Sequence[str], role: str) -> tuple[str, ...]:
        return (f"GRANT {', '.join(privileges)} ON {self.name(table)} TO {role}",)

    def hand_over(self, kind: str, name: str, like: TableInfo | None) -> tuple[str, ...]:
        """Give a new object to the owner of the table `like`, so that whoever may alter the one may use the other."""
        return (f"ALTER {kind} {name} OWNER TO {like.owner}",) if like and like.owner else ()

    async def spares_saves(self, session: Session) -> bool:
        """Whether this role can ask for a table's lock without the risk of failing a save that is in flight."""
        return True

    def may_grant(self, table: TableInfo | None) -> bool:
        """Whether this role can pass on rights to an existing table, or (None) to one that it creates."""
        return False

    def exact_owner(self, table: TableInfo) -> str:
        """The statement that mends an `owner` column that compares loosely."""
        return f'ALTER TABLE {self.name(table)} ALTER COLUMN owner TYPE VARCHAR(255) COLLATE "default"'

    @abstractmethod
    def add_columns(self, table: TableInfo, definitions: Sequence[str], summary: str) -> Step: ...

    @abstractmethod
    def drop_columns(self, table: TableInfo, names: Sequence[str], summary: str) -> Step: ...

    @abstractmethod
    def create_index(self, table: TableInfo, name: str, columns: Sequence[str], summary: str) -> list[Step]: ...

    @abstractmethod
    def drop_index(self, table: TableInfo, name: str, summary: str) -> Step: ...

    @abstractmethod
    def set_default_owner(self, table: TableInfo, owner: str | None) -> tuple[str, ...]: ...

    @abstractmethod
    def add_guard(self, table: TableInfo) -> tuple[str, ...]:
        """Refuse the inserts of 0.3 and, where the engine can, its updates, without reading or copying the table."""

    @abstractmethod
    def drop_guard(self, table: TableInfo) -> tuple[str, ...]: ...

    @abstractmethod
    def exclusive(self, database: Database, session: Session) -> AbstractAsyncContextManager[None]:
        """Keep other runs of a2a-db from changing the schema. Holds up no traffic while it waits."""

    @abstractmethod
    async def run(self, database: Database, session: Session, steps: Sequence[Step], done: Done) -> None:
        """Run and report steps that lock one and the same table, or none. Give up at once if traffic would wait."""

    @abstractmethod
    def script(self, steps: Sequence[Step], deadline: float) -> list[str]:
        """The steps as blocks of a script for the engine's own client, with its waits and retries."""


def terminated(statements: Sequence[str], indent: str = "") -> str:
    return "\n".join(f"{indent}{statement};" for statement in statements)


async def wait_for_turn(
    database: Database, try_lock: Callable[[], Awaitable[bool]], holder: Callable[[], Awaitable[str]]
) -> None:
    """A run that is at work has its own deadline, and may be building a large index. Only a silent one meets ours."""
    heard = time.monotonic()
    for attempt in count(1):
        if await try_lock():
            return
        if attempt % 100 == 10:
            log.info("Waiting for another run of a2a-db (%s) to finish changing the schema.", await holder())
        if attempt < 10 or not (silent := await database.clear_the_way()):
            heard = time.monotonic()
        elif time.monotonic() - heard > database.target.deadline:
            raise A2ADBError(
                f"Gave up after {database.target.deadline:g} s: another run of a2a-db ({', '.join(silent)}) holds the "
                "schema and has gone silent. End that session, or run again with a longer --deadline."
            )
        await asyncio.sleep(0.1)
