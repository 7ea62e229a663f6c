"""MariaDB: where it differs from MySQL."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlalchemy import func, literal_column
from sqlalchemy.exc import DBAPIError

from a2a_db.engines.base import Expression, Trouble
from a2a_db.engines.catalog import TableInfo, text_constant
from a2a_db.engines.mysql.backend import MySQL
from a2a_db.engines.mysql.catalog import MySQLCatalog
from a2a_db.engines.mysql.ddl import MySQLDdl
from a2a_db.engines.mysql.locks import MetadataLocks

if TYPE_CHECKING:
    from a2a_db.session import Session


class MariaDBCatalog(MySQLCatalog):
    def default_text(self, default: str | None) -> str | None:
        text = text_constant(default)
        return text and text.replace("\\\\", "\\")


class NoWaitLocks(MetadataLocks):
    """MariaDB can ask for a lock without waiting, which needs no privilege and fails no save."""

    async def can_pick_moment(self, session: Session, table: TableInfo) -> bool:
        return True

    async def try_now(self, session: Session, side: Session, table: TableInfo, sql: str) -> bool:
        try:
            await session.raw(f"SET STATEMENT lock_wait_timeout = 0 FOR {sql}")
        except DBAPIError as error:
            if session.backend.trouble(error) is not Trouble.BUSY:
                raise
            return False
        return True


class MariaDBDdl(MySQLDdl):
    locks_class = NoWaitLocks
    script_header = (
        "-- Run with the mariadb or mysql client, on MariaDB. Each ALTER is retried until the table is free.\n"
        "SET NAMES utf8mb4;\nSET SESSION lock_wait_timeout = 0;"
    )

    def retry_block(self, table: TableInfo, sql: str, deadline: float) -> str:
        return f"DELIMITER //\nBEGIN NOT ATOMIC\n{self.retry_loop(sql, deadline)}END//\nDELIMITER ;"


class MariaDB(MySQL):
    title = "MariaDB"
    backup_command = "mariadb-dump --single-transaction, or a snapshot"
    catalog = MariaDBCatalog()
    ddl = MariaDBDdl
    exact_collation = "utf8mb4_nopad_bin"
    # If this process freezes with rows locked, the server frees them.
    session_settings = "idle_write_transaction_timeout = 60"

    def json_field(self, column: Expression, key: str) -> Expression:
        return func.json_value(column, literal_column(f"'$.{key}'"))

    def json_size(self, column: Expression) -> Expression:
        return func.length(column)


BACKEND = MariaDB()
