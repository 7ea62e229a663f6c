"""Throw-away database servers on loopback.

with SERVERS["postgresql"](durable=True) as server, server.database() as database:
    database.sql("SELECT 1")
"""

from tests.support.servers.binaries import MissingBinary
from tests.support.servers.mariadb import MariaDB
from tests.support.servers.mysql import MySQL
from tests.support.servers.postgresql import PostgreSQL
from tests.support.servers.sqlite import SQLite

__all__ = ["ENGINES", "SERVERS", "MariaDB", "MissingBinary", "MySQL", "PostgreSQL", "SQLite"]

SERVERS = {server.engine_name: server for server in (SQLite, PostgreSQL, MySQL, MariaDB)}
ENGINES = tuple(SERVERS)
