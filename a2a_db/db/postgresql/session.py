"""PostgreSQL: transactions, and writing many rows at once."""

from collections.abc import Sequence

from a2a_db.db.postgresql.ddl import LOCK_TIMEOUT
from a2a_db.db.session import Session, Values
from a2a_db.db.table_info import TableInfo


class PostgreSQLSession(Session):
    async def begin(self) -> None:
        await self.raw("BEGIN ISOLATION LEVEL READ COMMITTED")
        # If this process freezes with rows locked, the server frees them.
        await self.raw(
            f"SELECT set_config('lock_timeout', '{LOCK_TIMEOUT}', true),"
            " set_config('idle_in_transaction_session_timeout', '60s', true),"
            " set_config('row_security', 'off', true), set_config('jit', 'off', true)"
        )

    async def update_rows(self, table: TableInfo, keys: Sequence[str], columns: Sequence[str], rows: Values) -> None:
        source, values = _unnest(self, table, (*keys, *columns))
        assignments = ", ".join(f"{self.quote(name)} = {values[name]}" for name in columns)
        matches = " AND ".join(f"t.{self.quote(name)} = {values[name]}" for name in keys)
        # Naming the keys once more keeps the planner from scanning the table to hash it.
        first = f"t.{self.quote(keys[0])} = ANY (CAST(:c0 AS text[]))"
        await _run(
            self,
            f"UPDATE {self.quote(table)} t SET {assignments} FROM {source} WHERE {matches} AND {first}",
            rows,
        )

    async def insert_rows(self, table: TableInfo, columns: Sequence[str], rows: Values) -> None:
        source, values = _unnest(self, table, columns)
        names = ", ".join(map(self.quote, columns))
        await _run(
            self,
            f"INSERT INTO {self.quote(table)} ({names}) SELECT {', '.join(values.values())} FROM {source}",
            rows,
        )


def _unnest(session: Session, table: TableInfo, columns: Sequence[str]) -> tuple[str, dict[str, str]]:
    """A FROM item over one array per column, and the expression for each column's value."""
    arrays, values = [], {}
    for number, name in enumerate(columns):
        info = table.columns[name]
        values[name], sent_as = f"v.c{number}", "text"
        if info.type.startswith("json"):
            values[name], sent_as = f"CAST(convert_from(v.c{number}, 'UTF8') AS {info.type})", "bytea"
        elif info.is_time:
            sent_as = "timestamp"
        elif info.type in ("bytea", "integer", "boolean"):
            sent_as = info.type
        arrays.append(f"CAST(:c{number} AS {sent_as}[])")
    aliases = ", ".join(f"c{number}" for number in range(len(columns)))
    return f"unnest({', '.join(arrays)}) AS v({aliases})", values


async def _run(session: Session, sql: str, rows: Values) -> None:
    arrays = {f"c{number}": list(values) for number, values in enumerate(zip(*rows, strict=True))}
    await session.rows(sql, **arrays)
