"""MySQL: connections and rows."""

from __future__ import annotations

from binascii import b2a_base64
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    URL,
    ColumnElement,
    CursorResult,
    DateTime,
    LargeBinary,
    NullPool,
    Table,
    case,
    cast,
    func,
    literal_column,
)
from sqlalchemy.dialects import mysql
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlalchemy.sql.dml import Insert
from sqlalchemy.types import TypeEngine

from a2a_db import urls
from a2a_db.engines.base import Backend, Expression, Trouble, Values
from a2a_db.engines.catalog import ColumnInfo, TableInfo
from a2a_db.engines.mysql import tls
from a2a_db.engines.mysql.catalog import MySQLCatalog
from a2a_db.engines.mysql.ddl import MySQLDdl

if TYPE_CHECKING:
    from a2a_db.session import Session

# The driver is slow on a text that needs escapes, so control characters, which JSON never holds, stand in for these.
_ESCAPED = b"\"'\\"
_STAND_INS = bytes.maketrans(_ESCAPED, b"\1\2\3")


class MySQL(Backend):
    title = "MySQL"
    driver = "mysql+aiomysql"
    backup_command = "mysqldump --single-transaction, or a snapshot"
    catalog = MySQLCatalog()
    ddl = MySQLDdl
    exact_collation = "utf8mb4_0900_bin"
    blanks_large_json = True
    session_settings = "information_schema_stats_expiry = 0"
    troubles = {  # noqa: RUF012
        # The last four mean that someone else has just created the same thing.
        **dict.fromkeys((1205, 1213, 1317, 1412, 3572, 1050, 1060, 1061, 1062), Trouble.BUSY),
        **dict.fromkeys((0, 1040, 1053, 1927, 2002, 2003, 2006, 2013, 2014, 2055, 4031), Trouble.DISCONNECTED),
        **dict.fromkeys((1054, 1146), Trouble.NOT_EXPANDED),
        **dict.fromkeys((1044, 1142, 1143, 1227), Trouble.DENIED),
    }

    def create_engine(self, url: URL, *, create: bool) -> AsyncEngine:
        options = {name.replace("-", "_").lower(): value for name, value in urls.options(url).items()}
        context, required = tls.take_options(options)
        options = {"connect_timeout": "10", **options, "charset": "utf8mb4"}
        engine = create_async_engine(
            url.set(drivername=MySQL.driver, query=options),
            poolclass=NullPool,
            hide_parameters=True,
            connect_args={"ssl": context, "program_name": "a2a-db"},
        )
        if required:
            tls.insist(engine)
        return engine

    def error_code(self, error: BaseException) -> Any:
        from_driver = type(error).__module__.partition(".")[0] in ("pymysql", "asyncmy", "sqlalchemy")
        return error.args[0] if from_driver and error.args else None

    def error_text(self, error: BaseException) -> str:
        if isinstance(self.error_code(error), int) and len(error.args) == 2:
            # After these words the server quotes the statement or the value.
            text = str(error.args[1]).partition("\n")[0].partition(" near '")[0].partition(" value: '")[0]
            return f"{text} (error {error.args[0]})"
        return super().error_text(error)

    async def prepare(self, session: Session) -> None:
        await session.raw("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        await session.raw(
            f"SET SESSION innodb_lock_wait_timeout = 1, lock_wait_timeout = 1, {self.session_settings},"
            " sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')"
        )
        session.info["packet"] = int(await session.value("SELECT @@max_allowed_packet"))

    async def release(self, session: Session) -> None:
        await session.connection.run_sync(lambda connection: connection.detach())

    async def begin(self, session: Session) -> None:
        await session.raw("START TRANSACTION")

    def exact_string(self, length: int) -> TypeEngine[str]:
        return mysql.VARCHAR(length, charset="utf8mb4", collation=self.exact_collation)

    def precise_datetime(self) -> TypeEngine[Any]:
        return mysql.DATETIME(fsp=6)

    def long_binary(self) -> TypeEngine[bytes]:
        return mysql.LONGBLOB()

    def exact(self, text: Expression) -> Expression:
        return cast(cast(text, mysql.CHAR(charset="utf8mb4")), LargeBinary)

    def now(self) -> Expression:
        return literal_column("UTC_TIMESTAMP(6)", DateTime)

    def json_text(self, column: Expression) -> Expression:
        # On MariaDB a CAST would turn a value beyond max_allowed_packet into NULL.
        return func.convert(column.op("USING")(literal_column("binary")), type_=LargeBinary)

    def json_parameter(self, text: bytes) -> str:
        return text.translate(_STAND_INS).decode()

    def json_value(self, text: Expression) -> Expression:
        value: Expression = cast(text, LargeBinary)
        for char in _ESCAPED:
            value = func.replace(value, literal_column(f"x'{_STAND_INS[char]:02x}'"), literal_column(f"x'{char:02x}'"))
        return cast(value, mysql.CHAR(charset="utf8mb4"))

    def json_field(self, column: Expression, key: str) -> Expression:
        return func.json_unquote(func.json_extract(column, literal_column(f"'$.{key}'")))

    def json_size(self, column: Expression) -> Expression:
        return func.json_storage_size(column)

    def upsert(self, table: Table, values: dict[str, Any], allowed: ColumnElement[bool]) -> Insert:
        insert = mysql.insert(table).values(values)
        replaced = {
            name: case((allowed, insert.inserted[name]), else_=table.c[name])
            for name in self.replaced_columns(table, values)
        }
        # The row count is 1 for an insert and for an unchanged row alike, so a refusal signals through the
        # insert id. Either way the owner keeps its value.
        signal = func.last_insert_id(literal_column("1")) == literal_column("1")
        owner = case((allowed, table.c.owner), (signal, table.c.owner))
        return insert.on_duplicate_key_update({**replaced, "owner": owner})

    def upsert_refused(self, result: CursorResult[Any]) -> bool:
        return result.lastrowid == 1

    async def update_rows(
        self, session: Session, table: TableInfo, keys: Sequence[str], columns: Sequence[str], rows: Values
    ) -> None:
        quote, names = self.plain_dialect.identifier_preparer.quote, (*keys, *columns)
        value = {name: _decoded(f"v.c{number}", table.columns[name]) for number, name in enumerate(names)}
        matches = " AND ".join(f"t.{quote(name)} = {value[name]}" for name in keys)
        assignments = ", ".join(f"t.{quote(name)} = {value[name]}" for name in columns)
        end = f"STRAIGHT_JOIN {self.ddl(self).name(table)} t ON {matches} SET {assignments}"
        await _run_over(session, "UPDATE", rows, end)

    async def insert_rows(self, session: Session, table: TableInfo, columns: Sequence[str], rows: Values) -> None:
        ddl = self.ddl(self)
        values = ", ".join(_decoded(f"v.c{number}", table.columns[name]) for number, name in enumerate(columns))
        start = f"INSERT INTO {ddl.name(table)} ({ddl.column_list(columns)}) SELECT {values} FROM"
        await _run_over(session, start, rows, "")

    def largest_row(self, session: Session) -> int:
        return int(session.info["packet"]) * 3 // 4 - 8192


async def _run_over(session: Session, start: str, rows: Values, end: str) -> None:
    """Run `start v end`, where `v` is a derived table of the rows, in as many statements as the packet size takes."""
    selects: list[str] = []
    size = 0

    def take_statement() -> str:
        # A row may be megabytes, so its text is not kept while the driver makes its own copies.
        sql = f"{start} (SELECT {' UNION ALL SELECT '.join(selects)}) v {end}"
        selects.clear()
        return sql

    for row in rows:
        selects.append(",".join(f"{_encoded(value)} c{number}" for number, value in enumerate(row)))
        size += len(selects[-1]) + 20
        if len(selects) > 1 and size > session.info["packet"] - 4096:
            left_over = selects.pop()
            await session.raw(take_statement())
            selects.append(left_over)
            size = len(left_over) + 20
    await session.raw(take_statement())


def _encoded(value: Any) -> str:
    """Base64 needs no escaping, which the driver does slowly, and means the same in every SQL mode."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        value = value.encode()
    if isinstance(value, bytes):
        return f"FROM_BASE64('{b2a_base64(value, newline=False).decode()}')"
    return str(int(value)) if isinstance(value, int) else f"'{value:%Y-%m-%d %H:%M:%S.%f}'"


def _decoded(value: str, column: ColumnInfo) -> str:
    if not (column.is_text or column.type == "json"):
        return value
    text = f"CONVERT({value} USING utf8mb4)"
    if column.collation is None:
        return text
    # With the column's own collation, a comparison is legal and uses the index.
    return f"CONVERT({text} USING {column.collation.partition('_')[0]}) COLLATE {column.collation}"
