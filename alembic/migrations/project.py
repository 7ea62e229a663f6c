"""For a project that has an Alembic environment of its own on the agent's database."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from alembic import op
from sqlalchemy import Table
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.util import await_only

from a2a_db import api, declarations
from a2a_db.names import VERSION_TABLE
from a2a_db.schema.definitions import SIGNATURES

T = TypeVar("T")
_OUR_DRIVERS = ("asyncpg", "aiomysql", "aiosqlite")


def include_object(item: Any, name: str | None, type_: str, reflected: bool, compare_to: Any) -> bool:
    """For `context.configure`: keeps autogenerate off the tables of a2a-db and of the SDK.

    The SDK's are known by their columns, so every agent's are covered, and a table of your own named `tasks` is not.
    """
    return type_ != "table" or not any(_is_managed(table) for table in (item, compare_to) if table is not None)


def _is_managed(table: Table) -> bool:
    columns = set(table.columns.keys())
    ours = table.name.startswith("a2a_db_") or table.name == VERSION_TABLE
    return ours or any(
        signature <= columns and (name == table.name or name not in declarations.at_head().tables)
        for name, signature in SIGNATURES.items()
    )


def expand(
    tables: api.Tables | None = None, *, url: str | None = None, replication_ready: bool = False, **options: Any
) -> None:
    """In a revision's `upgrade`: what `a2a-db` does. `options` are those of `api.expand`."""
    _run(api.expand, api.expand_script, "base:head", tables, url, replication_ready, options)


def downgrade(
    tables: api.Tables | None = None, *, url: str | None = None, replication_ready: bool = False, **options: Any
) -> None:
    """In a revision's `downgrade`: what `a2a-db downgrade` does, gates included."""
    _run(api.downgrade, api.downgrade_script, "head:base", tables, url, replication_ready, options)


def _run(
    command: Callable[..., Coroutine[Any, Any, object]],
    script: Callable[..., Coroutine[Any, Any, str]],
    span: str,
    tables: api.Tables | None,
    url: str | None,
    replication_ready: bool,
    options: dict[str, Any],
) -> None:
    context = op.get_context()

    def target(database: str | AsyncEngine) -> api.Target:
        return api.Target(database, tables or api.Tables(), replication_ready=replication_ready)

    # The project's transaction is committed first: an online change would wait for it for ever.
    with context.autocommit_block():
        if context.as_sql:
            context.impl.static_output(_in_thread(script(target(url or f"{context.dialect.name}://"), span, **options)))
        elif url is None and context.dialect.driver in _OUR_DRIVERS:
            await_only(command(target(AsyncEngine(op.get_bind().engine)), **options))
        else:
            _in_thread(command(target(url or op.get_bind().engine.url.render_as_string(False)), **options))


def _in_thread(work: Coroutine[Any, Any, T]) -> T:
    """This thread may already run a loop, as when an application migrates while it starts."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, work).result()
