"""The parts of each engine. An engine's package, and so its driver, is loaded on first use."""

from functools import cache
from importlib import import_module
from typing import Protocol, cast

from sqlalchemy import Dialect
from sqlalchemy.ext.asyncio import AsyncEngine

from a2a_db.db.backend import Backend
from a2a_db.db.catalog import Catalog
from a2a_db.db.ddl import Ddl
from a2a_db.db.server import Server
from a2a_db.db.session import Session
from a2a_db.errors import UsageError

_PACKAGES = {
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "mysql": "mysql",
    "mariadb": "mariadb",
    "sqlite": "sqlite",
}


class _Parts(Protocol):
    BACKEND: Backend
    SESSION: type[Session]
    CATALOG: Catalog
    DDL: type[Ddl]
    SERVER: Server


@cache
def _parts(name: str) -> _Parts:
    if name not in _PACKAGES:
        raise UsageError("The database URL must start with postgresql://, mysql://, mariadb:// or sqlite:///.")
    return cast(_Parts, import_module(f"a2a_db.db.{_PACKAGES[name]}"))


def backend_named(name: str) -> Backend:
    return _parts(name).BACKEND


def backend_for(dialect: Dialect) -> Backend:
    """A mysql:// URL may lead to MariaDB, which the dialect knows once it has connected."""
    return backend_named("mariadb" if getattr(dialect, "is_mariadb", False) else dialect.name)


def catalog_for(backend: Backend) -> Catalog:
    return _parts(backend.name).CATALOG


def server_for(backend: Backend) -> Server:
    return _parts(backend.name).SERVER


def ddl_for(backend: Backend) -> Ddl:
    return _parts(backend.name).DDL(backend, catalog_for(backend))


async def open_session(engine: AsyncEngine) -> Session:
    connection = await engine.connect()
    backend = backend_for(connection.dialect)
    session = _parts(backend.name).SESSION(connection, backend, lambda: open_session(engine))
    try:
        await connection.execution_options(isolation_level="AUTOCOMMIT")
        await session.prepare()
    except BaseException:
        await session.close()
        raise
    return session
