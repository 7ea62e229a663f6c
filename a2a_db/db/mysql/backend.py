"""MySQL: connections, types and errors."""

from typing import Any

from sqlalchemy import (
    URL,
    DateTime,
    LargeBinary,
    cast,
    func,
    literal_column,
)
from sqlalchemy.dialects import mysql
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.types import TypeEngine

from a2a_db.db.backend import Backend, Expression
from a2a_db.db.mysql import codes

# The driver is slow on a text that needs escapes, so control characters, which JSON never holds, stand in for these.
_ESCAPED = b"\"'\\"
_STAND_INS = bytes.maketrans(_ESCAPED, b"\1\2\3")


class MySQL(Backend):
    name = "mysql"
    title = "MySQL"
    driver = "mysql+aiomysql"
    backup_command = "mysqldump --single-transaction, or a snapshot"
    exact_collation = "utf8mb4_0900_bin"
    blanks_large_json = True
    troubles = codes.TROUBLES

    def create_engine(self, url: URL, *, create: bool) -> AsyncEngine:
        # The agent's side uses this module too, and may have another driver.
        from a2a_db.db.mysql import connector

        return connector.create_engine(url, self.driver)

    def error_code(self, error: BaseException) -> Any:
        from_driver = type(error).__module__.partition(".")[0] in ("pymysql", "asyncmy", "sqlalchemy")
        return error.args[0] if from_driver and error.args else None

    def error_text(self, error: BaseException) -> str:
        if isinstance(self.error_code(error), int) and len(error.args) == 2:
            # After these words the server quotes the statement or the value.
            text = str(error.args[1]).partition("\n")[0].partition(" near '")[0].partition(" value: '")[0]
            return f"{text} (error {error.args[0]})"
        return super().error_text(error)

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
