"""What an engine can tell about its tables, sessions and replicas."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo

# A table with one of these columns may be A2A's, whatever its name.
TELLTALE_COLUMNS = ("artifacts", "config_data")
GUARD = "a2a_db_guard"
UPDATE_GUARD = "a2a_db_update_guard"
# 0.3 cannot load a 1.0 task, but it can replace a push config, and leaves its label. It always writes one of these
# there, and 1.x never does. An encrypted config cannot be told.
V03_CONFIG_MARKS = ('"authentication":null', '"schemes":[')
GUARD_MESSAGE = "a2a-db has contracted this table, so a2a-sdk 0.3 may not insert. See a2a-db rollback."


class Catalog(ABC):
    longest_name = 191
    # What lets a role see the transactions of others.
    monitor_privilege = ""

    @abstractmethod
    async def tables(
        self, session: Session, schema: str | None, names: Sequence[str]
    ) -> tuple[str | None, dict[str, TableInfo], list[TableInfo]]:
        """Return the schema for new tables, the named tables that exist, and others that may be A2A's.

        The first name is the tasks table. Its schema is where new tables go.
        """

    async def long_transactions(self, session: Session, table: TableInfo, seconds: float) -> list[str] | None:
        """Describe the sessions that would block a change to `table`. None if the role may not see them."""
        return []

    async def further_schemas(self, session: Session) -> list[str]:
        """The schemas that may hold A2A's tables, and that `tables` passes over when it is given no schema."""
        return []

    async def row_security_remedy(self, session: Session, table: TableInfo) -> str | None:
        """The statement that would let this role see every row of `table`, if a policy keeps it from that."""
        return None

    @abstractmethod
    async def sample_keys(self, session: Session, table: TableInfo, key: str, rows: int) -> list[Any]:
        """About `rows` values of `key` from all over a large table, quickly."""


def text_constant(expression: str | None) -> str | None:
    """The value of an SQL string constant, with or without a cast."""
    match = re.fullmatch(r"'((?:[^']|'')*)'(?:::[\w \"]+)?", expression or "")
    return match[1].replace("''", "'") if match else None


def sort_out(
    found: list[TableInfo], names: Sequence[str], *, fold: bool
) -> tuple[dict[str, TableInfo], list[TableInfo]]:
    """Split tables into the named ones and the rest. With `fold`, names are matched in any letter case."""
    wanted = {name.lower() if fold else name: name for name in names}
    named, others = {}, []
    for info in found:
        if name := wanted.get(info.name.lower() if fold else info.name):
            named[name] = info
        else:
            others.append(info)
    return named, others
