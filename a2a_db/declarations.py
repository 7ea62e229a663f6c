"""What the SDK's revisions add to a 0.3 database. Each file in `a2a_db.migrations.versions` declares its own part.

All that depends on the added columns, indexes and tables is derived from here. The files are read without
Alembic, so that a command that only looks starts quickly.
"""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from sqlalchemy import Column, String

from a2a_db.names import Kind

BASE = "base"


class ExactString(String):
    """A text that compares exactly, whatever the database's collation."""


@dataclass(frozen=True)
class NewIndex:
    table: str
    # With {} for the table's real name.
    pattern: str
    columns: tuple[str, ...]


@dataclass
class Additions:
    """What some revisions add. A table goes by the SDK's default name for it, which is what a `Kind` is."""

    columns: dict[Kind, dict[str, Column[Any]]] = field(default_factory=dict)
    indexes: list[NewIndex] = field(default_factory=list)
    tables: dict[str, Sequence[Column[Any]]] = field(default_factory=dict)

    def add_column(self, table: Kind, column: Column[Any]) -> None:
        """It must allow NULL, since 0.3 goes on inserting without it."""
        self.columns.setdefault(table, {})[column.name] = column

    def create_index(self, pattern: str, table: str, columns: Sequence[str]) -> None:
        self.indexes.append(NewIndex(table, pattern, tuple(columns)))

    def create_table(self, name: str, *columns: Column[Any]) -> None:
        self.tables[name] = columns

    def indexes_on(self, table: str) -> list[NewIndex]:
        return [index for index in self.indexes if index.table == table]


@cache
def _files() -> dict[str, ModuleType]:
    """By revision, oldest first."""
    package = import_module("a2a_db.migrations.versions")
    modules = (import_module(f"{package.__name__}.{found.name}") for found in pkgutil.iter_modules(package.__path__))
    following = {module.down_revision: module for module in modules}
    files, last = {}, None
    while module := following.get(last):
        last = module.revision
        files[last] = module
    return files


def chain() -> list[str]:
    """`base`, then every revision, oldest first."""
    return [BASE, *_files()]


def head() -> str:
    return chain()[-1]


def between(start: str, end: str) -> Additions:
    """What the revisions from `start` to `end` add or, going down, take away."""
    first, last = sorted(map(chain().index, (start, end)))
    additions = Additions()
    for module in list(_files().values())[first:last]:
        module.upgrade(additions)
    return additions


@cache
def at_head() -> Additions:
    return between(BASE, head())


def opaque_columns(kind: Kind) -> dict[str, Column[Any]]:
    """The added columns that no conversion works out or looks at. They are carried along as they are."""
    understood = ("owner", "last_updated", "protocol_version")
    return {name: column for name, column in at_head().columns.get(kind, {}).items() if name not in understood}
