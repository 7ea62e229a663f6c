"""SQLite: transactions, and writing many rows at once."""

from collections.abc import Sequence
from datetime import datetime

from a2a_db.db.session import Session, Values
from a2a_db.db.table_info import TableInfo


class SQLiteSession(Session):
    async def prepare(self) -> None:
        # While a commit waits for readers to finish, new readers wait for it.
        self.info["busy_timeout"] = await self.value("PRAGMA busy_timeout")
        await self.raw("PRAGMA busy_timeout = 100")

    async def release(self) -> None:
        await self.raw(f"PRAGMA busy_timeout = {self.info['busy_timeout']}")

    async def begin(self, *, snapshot: bool = False) -> None:
        """Reads run outside a transaction, so that they hold no lock between statements."""

    async def begin_writing(self) -> None:
        if not self.info.get("writing"):
            await self.raw("BEGIN IMMEDIATE")
            self.info["writing"] = True

    async def end(self, *, commit: bool) -> None:
        if self.info.get("writing"):
            self.info["writing"] = commit
            await self.raw("COMMIT" if commit else "ROLLBACK")
            self.info["writing"] = False

    async def update_rows(self, table: TableInfo, keys: Sequence[str], columns: Sequence[str], rows: Values) -> None:
        backend, values = self.backend, _placeholders(table, (*keys, *columns))
        assignments = ", ".join(f"{backend.quote(name)} = {values[name]}" for name in columns)
        matches = " AND ".join(f"{backend.quote(name)} = {values[name]}" for name in keys)
        await _run(self, f"UPDATE {backend.qualified(table)} SET {assignments} WHERE {matches}", rows)

    async def insert_rows(self, table: TableInfo, columns: Sequence[str], rows: Values) -> None:
        backend, values = self.backend, ", ".join(_placeholders(table, columns).values())
        await _run(
            self,
            f"INSERT INTO {backend.qualified(table)} ({', '.join(map(backend.quote, columns))}) VALUES ({values})",
            rows,
        )


def _placeholders(table: TableInfo, columns: Sequence[str]) -> dict[str, str]:
    return {
        name: f"CAST(?{number} AS TEXT)" if table.columns[name].type in ("json", "text") else f"?{number}"
        for number, name in enumerate(columns, 1)
    }


async def _run(session: Session, sql: str, rows: Values) -> None:
    # Times are compared as text, so they are spelled exactly as SQLAlchemy does.
    spelled = [tuple(v.isoformat(" ", "microseconds") if type(v) is datetime else v for v in row) for row in rows]
    await session.connection.exec_driver_sql(sql, spelled)
