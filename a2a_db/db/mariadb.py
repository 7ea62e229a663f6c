"""MariaDB: where it differs from MySQL."""

from sqlalchemy import func, literal_column
from sqlalchemy.exc import DBAPIError

from a2a_db.db.backend import Expression
from a2a_db.db.catalog import text_constant
from a2a_db.db.mysql.backend import MySQL
from a2a_db.db.mysql.catalog import MySQLCatalog
from a2a_db.db.mysql.ddl import MySQLDdl
from a2a_db.db.mysql.locks import MetadataLocks
from a2a_db.db.mysql.server import MySQLServer
from a2a_db.db.mysql.session import MySQLSession
from a2a_db.db.server import Obstacle
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.db.trouble import Trouble


class MariaDBCatalog(MySQLCatalog):
    def default_text(self, default: str | None) -> str | None:
        text = text_constant(default)
        return text and text.replace("\\\\", "\\")


class MariaDBServer(MySQLServer):
    def no_online_change(self, table: TableInfo) -> Obstacle | None:
        if "indexed virtual" not in table.traits:
            return super().no_online_change(table)
        return Obstacle(
            f"{table.name} has an index on a virtual column, with which MariaDB blocks writes to change its columns.",
            "Drop that index, run this again, and then create the index anew.",
        )


class NoWaitLocks(MetadataLocks):
    """MariaDB can ask for a lock without waiting, which needs no privilege and fails no save."""

    async def can_pick_moment(self, session: Session) -> bool:
        return True

    async def try_now(self, session: MySQLSession, side: Session, table: TableInfo, sql: str) -> bool:
        try:
            await session.packet(f"SET STATEMENT lock_wait_timeout = 0 FOR {sql}")
        except DBAPIError as error:
            if session.backend.trouble(error) is not Trouble.BUSY:
                raise
            return False
        return True


class MariaDBDdl(MySQLDdl):
    locks_class = NoWaitLocks
    # An online build that finds the table busy gives up, and fails no save.
    most_rows_under_lock = 0
    script_header = (
        "-- Run with the mariadb or mysql client, on MariaDB. Each ALTER is retried until the table is free.\n"
        "SET NAMES utf8mb4;\nSET SESSION lock_wait_timeout = 0;"
    )

    def retry_block(self, table: TableInfo, sql: str, deadline: float) -> str:
        return f"DELIMITER //\nBEGIN NOT ATOMIC\n{self.retry_loop(sql, deadline)}END//\nDELIMITER ;"


class MariaDBSession(MySQLSession):
    # Without KEEP the server refuses to alter a table with system versioning.
    session_settings = "max_statement_time = 0, system_versioning_alter_history = KEEP"


class MariaDB(MySQL):
    name = "mariadb"
    title = "MariaDB"
    backup_command = "mariadb-dump --single-transaction, or a snapshot"
    exact_collation = "utf8mb4_nopad_bin"

    def json_field(self, column: Expression, key: str) -> Expression:
        return func.json_value(column, literal_column(f"'$.{key}'"))

    def json_size(self, column: Expression) -> Expression:
        return func.length(column)


BACKEND = MariaDB()
SESSION = MariaDBSession
CATALOG = MariaDBCatalog()
DDL = MariaDBDdl
SERVER = MariaDBServer()
