"""All that differs by engine. `base`, `catalog` and `ddl` are the interface; each engine implements them."""

from functools import cache
from importlib import import_module

from sqlalchemy import Dialect

from a2a_db.engines.base import Backend
from a2a_db.errors import UsageError

_MODULES = {
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "mysql": "mysql",
    "mariadb": "mariadb",
    "sqlite": "sqlite",
}


@cache
def backend_named(name: str) -> Backend:
    if name not in _MODULES:
        raise UsageError("The database URL must start with postgresql://, mysql://, mariadb:// or sqlite:///.")
    backend: Backend = import_module(f"{__name__}.{_MODULES[name]}").BACKEND
    return backend


def backend_for(dialect: Dialect) -> Backend:
    """A mysql:// URL may lead to MariaDB, which the dialect knows once it has connected."""
    return backend_named("mariadb" if getattr(dialect, "is_mariadb", False) else dialect.name)
