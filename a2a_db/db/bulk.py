"""Each engine's parts for working through whole tables. They are loaded on first use."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from importlib import import_module
from typing import Any, cast

from a2a_db.db.attachments import Attachments
from a2a_db.db.backend import Backend
from a2a_db.db.database import Database
from a2a_db.db.digests import Digests
from a2a_db.db.order import Order
from a2a_db.db.replication import Replication
from a2a_db.db.table_info import TableInfo
from a2a_db.db.writes import Protection, Writer


def _module(backend: Backend, part: str) -> Any:
    return import_module(f"a2a_db.db.{'mysql' if backend.name == 'mariadb' else backend.name}.{part}")


async def order_of(database: Database, table: TableInfo, key: Sequence[str]) -> Order:
    return cast(Order, await _module(database.backend, "order").order_of(database, table, key))


async def attachments_of(database: Database, table: TableInfo) -> Attachments:
    ask = _module(database.backend, "attachments").attachments
    return cast(Attachments, await database.read(lambda session: ask(session, table)))


async def open_writer(database: Database, protections: dict[str, Protection]) -> Writer:
    writer: Writer = _module(database.backend, "writer").WRITER(database.backend, protections)
    await database.read(writer.prepare)
    return writer


async def vacuums(database: Database, table: TableInfo) -> bool:
    """Whether a run over the table vacuums it. The other engines reuse the space of a rewritten row by themselves."""
    return database.backend.name == "postgresql" and await _module(database.backend, "vacuum").is_worth_it(
        database, table
    )


def vacuuming(database: Database, table: TableInfo) -> AbstractAsyncContextManager[None]:
    return cast(AbstractAsyncContextManager[None], _module(database.backend, "vacuum").keeping_up(database, table))


def digests_of(backend: Backend) -> Digests:
    return cast(Digests, _module(backend, "digests").DIGESTS)


def replication_of(backend: Backend) -> Replication:
    return Replication() if backend.name == "sqlite" else cast(Replication, _module(backend, "replication").REPLICATION)
