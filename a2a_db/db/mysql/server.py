"""MySQL: the server, the role, and what depends on a table."""

import re
from collections.abc import Sequence

from a2a_db.db.attachments import uses
from a2a_db.db.server import Need, Obstacle, Server
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo

_PRIVILEGES = {
    "SELECT": Need.READ,
    "INSERT": Need.INSERT_AND_DELETE | Need.ALTER,
    "UPDATE": Need.UPDATE,
    "DELETE": Need.INSERT_AND_DELETE,
    "CREATE": Need.CREATE | Need.ALTER,
    "DROP": Need.DROP,
    "ALTER": Need.ALTER,
    "LOCK TABLES": Need.ALTER,
}
_NAME = r"""(\*|`(?:[^`]|``)+`|"(?:[^"]|"")+")"""
_GRANT = re.compile(rf"GRANT (.+?) ON {_NAME}\.{_NAME} TO ")


class MySQLServer(Server):
    async def read_only(self, session: Session) -> str | None:
        # read_only does not bind every account, but a server that has it on is no place to write.
        names = ("read_only", "innodb_read_only", "transaction_read_only", "tx_read_only")
        rows = await session.raw(f"SHOW VARIABLES WHERE variable_name IN {names} AND value <> 'OFF'")
        return f"{rows[0][0]} is on" if rows else None

    async def unfit_setting(self, session: Session) -> Obstacle | None:
        if not await session.value("SELECT @@log_bin AND @@sql_log_bin AND @@binlog_format = 'STATEMENT'"):
            return None
        return Obstacle(
            "binlog_format is STATEMENT, under which the server refuses writes at READ COMMITTED.",
            "Run SET GLOBAL binlog_format = 'MIXED'; for as long as a2a-db is needed.",
        )

    def unfit_table(self, table: TableInfo, key: Sequence[str]) -> Obstacle | None:
        if "innodb" in table.traits:
            return super().unfit_table(table, key)
        return Obstacle(
            f"{table.name} is not an InnoDB table. Engines such as MyISAM have no transactions and no online changes.",
            f"Run ALTER TABLE {table.name} ENGINE=InnoDB; at a quiet time, since it copies the table.",
        )

    def no_online_change(self, table: TableInfo) -> Obstacle | None:
        if "fulltext" not in table.traits:
            return None
        return Obstacle(
            f"{table.name} has a FULLTEXT index, with which a change of its columns blocks writes while it is copied.",
            "Drop that index, run this again, and then create the index anew.",
        )

    async def dependents(self, session: Session, table: TableInfo, columns: Sequence[str] | None) -> list[str]:
        # The server drops a column from under a view or a trigger, which then fails whenever it is used.
        rows = await session.rows(
            """
            SELECT 'view', table_name, view_definition FROM information_schema.views
            WHERE table_schema = :home OR INSTR(view_definition, CONCAT('`', :home, '`.'))
            UNION ALL SELECT 'trigger', trigger_name, CONCAT(event_object_table, ' ', action_statement)
            FROM information_schema.triggers WHERE trigger_schema = :home
            UNION ALL SELECT 'generated column', column_name, CONCAT(table_name, ' ', generation_expression)
            FROM information_schema.columns WHERE table_schema = :home AND table_name = :name
            UNION ALL SELECT 'foreign key', constraint_name, CONCAT_WS(' ', table_name, column_name)
            FROM information_schema.key_column_usage
            WHERE table_schema = :home AND table_name = :name AND referenced_table_name IS NOT NULL AND NOT :whole
            UNION ALL SELECT 'foreign key', constraint_name, CONCAT_WS(' ', :name, referenced_column_name)
            FROM information_schema.key_column_usage WHERE table_schema = :home AND referenced_table_name = :name
            """,
            home=table.schema or await session.value("SELECT DATABASE()"),
            name=table.name,
            whole=columns is None,
        )
        goes_with_it = () if columns else ("generated column",)
        found = (
            f"{kind} {name}" for kind, name, sql in rows if kind not in goes_with_it and uses(sql, table.name, columns)
        )
        return sorted(set(found))

    async def missing_privileges(self, session: Session, table: TableInfo, need: Need) -> list[str]:
        [(user, home)] = await session.rows("SELECT CURRENT_USER(), COALESCE(:schema, DATABASE())", schema=table.schema)
        held: set[str] = set()
        # New tables are covered only by a grant on the whole database.
        places = ("*",) if Need.CREATE in need else ("*", table.name)
        for (line,) in await session.raw("SHOW GRANTS"):
            match = _GRANT.match(line)
            if match and _unquoted(match[3]) in places and _covers(match[2], home):
                held.update(_PRIVILEGES if match[1] == "ALL PRIVILEGES" else match[1].split(", "))
        missing = ", ".join(name for name, uses in _PRIVILEGES.items() if uses & need and name not in held)
        name, _, host = user.replace("'", "''").rpartition("@")
        return [f"GRANT {missing} ON `{home.replace('`', '``')}`.* TO '{name}'@'{host}'"] if missing else []


def _unquoted(name: str) -> str:
    return name if name == "*" else name[1:-1].replace(name[0] * 2, name[0])


def _covers(granted: str, database: str) -> bool:
    """Whether the database in a GRANT, which is a LIKE pattern, includes this one."""
    wildcards = {"%": ".*", "_": "."}
    tokens = re.findall(r"\\?.", _unquoted(granted))
    pattern = "".join(wildcards.get(token) or re.escape(token[-1]) for token in tokens)
    return granted == "*" or re.fullmatch(pattern, database) is not None
