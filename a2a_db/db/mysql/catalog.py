"""MySQL: what information_schema says."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam, select, text
from sqlalchemy.exc import DBAPIError

from a2a_db.db.catalog import GUARD_MESSAGE, TELLTALE_COLUMNS, Catalog, sort_out
from a2a_db.db.session import Session
from a2a_db.db.table_info import ColumnInfo, IndexInfo, TableInfo
from a2a_db.db.trouble import Trouble
from a2a_db.errors import UsageError

_STOPS = 40


class MySQLCatalog(Catalog):
    longest_name = 64
    monitor_privilege = "PROCESS and, on MySQL, SELECT on performance_schema.metadata_locks"

    async def tables(
        self, session: Session, schema: str | None, names: Sequence[str]
    ) -> tuple[str | None, dict[str, TableInfo], list[TableInfo]]:
        [(home, fold)] = await session.rows(
            "SELECT COALESCE(:schema, DATABASE()), @@lower_case_table_names", schema=schema
        )
        if home is None:
            raise UsageError("The database URL names no database. End it with /DATABASE.")
        telltale = await session.rows(
            "SELECT DISTINCT table_name FROM information_schema.columns"
            f" WHERE table_schema = :home AND column_name IN {TELLTALE_COLUMNS}",
            home=home,
        )
        wanted = [*names, *(name for (name,) in telltale)]

        async def ask(columns: str, view: str, rest: str = "") -> Sequence[Any]:
            sql = f"SELECT table_name, {columns} FROM information_schema.{view} WHERE table_schema = :home"
            statement = text(f"{sql} AND table_name IN :names {rest}").bindparams(bindparam("names", expanding=True))
            return await session.rows(statement, home=home, names=wanted)

        found = {
            name: TableInfo(schema, name, estimated_rows=rows or 0, traits=set(traits))
            for name, rows, *traits in await ask(
                "table_rows, LOWER(row_format), LOWER(engine)", "tables", "AND table_type <> 'VIEW'"
            )
        }
        columns = "LOWER(column_name), data_type, column_default, collation_name, extra"
        virtual = set()
        for name, column, type_name, default, collation, extra in await ask(
            columns, "columns", "ORDER BY ordinal_position"
        ):
            if info := found.get(name):
                exact = collation is None or collation.endswith(("_0900_bin", "_nopad_bin"))
                info.columns[column] = ColumnInfo(type_name, self.default_text(default), collation, not exact)
                if "VIRTUAL" in (extra or ""):
                    virtual.add((name, column))
                info.guarded |= column == "protocol_version" and GUARD_MESSAGE in (default or "")
        indexes: dict[tuple[str, str], list[str]] = {}
        for name, index, column, kind in await ask(
            "index_name, LOWER(column_name), index_type", "statistics", "ORDER BY seq_in_index"
        ):
            if name in found:
                indexes.setdefault((name, index), []).append(column)
                found[name].traits.add("indexed virtual" if (name, column) in virtual else kind.lower())
        for (name, index), key in indexes.items():
            found[name].indexes.append(IndexInfo(index, tuple(key)))
        for name, grantee, privilege in await ask("grantee, privilege_type", "table_privileges"):
            if name in found:
                found[name].grants.setdefault(grantee, set()).add(privilege)
        return schema, *sort_out(list(found.values()), names, fold=bool(fold))

    async def further_schemas(self, session: Session) -> list[str]:
        rows = await session.rows(
            "SELECT DISTINCT table_schema FROM information_schema.columns"
            f" WHERE column_name IN {TELLTALE_COLUMNS} AND table_schema <> DATABASE()"
        )
        return [name for (name,) in rows]

    def default_text(self, default: str | None) -> str | None:
        return default

    async def long_transactions(self, session: Session, table: TableInfo, seconds: float) -> list[str] | None:
        try:
            rows = await session.rows(
                """
                SELECT p.id, p.user, TIMESTAMPDIFF(SECOND, t.trx_started, CONVERT_TZ(NOW(), @@time_zone, 'SYSTEM')) age
                FROM information_schema.innodb_trx t
                JOIN information_schema.processlist p ON p.id = t.trx_mysql_thread_id
                WHERE p.id <> CONNECTION_ID() AND (p.db IS NULL OR p.db = COALESCE(:schema, DATABASE()))
                ORDER BY age DESC
                """,
                schema=table.schema,
            )
        except DBAPIError as error:
            if session.backend.trouble(error) is Trouble.DENIED:
                return None
            raise
        # The server counts whole seconds, so an age of 1 may be a moment.
        return [f"connection {id_} of {user} ({age} s)" for id_, user, age in rows if age > seconds]

    async def sample_keys(self, session: Session, table: TableInfo, key: str, rows: int) -> list[Any]:
        # There is no TABLESAMPLE: hop along the key's index, and take a few keys at each stop while time lasts.
        column, keys, give_up = table.sql.c[key], [], time.monotonic() + 0.4
        statement = select(column).order_by(column).limit(rows // _STOPS)
        found = await session.rows(statement)
        while found:
            keys += [value for (value,) in found]
            if time.monotonic() > give_up:
                break
            hop = min(table.estimated_rows // _STOPS, 200_000)
            found = await session.rows(statement.where(column > keys[-1]).offset(hop))
        return keys
