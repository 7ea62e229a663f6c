from a2a_db.db.postgresql.backend import PostgreSQL
from a2a_db.db.postgresql.catalog import PostgreSQLCatalog
from a2a_db.db.postgresql.ddl import PostgreSQLDdl
from a2a_db.db.postgresql.server import PostgreSQLServer
from a2a_db.db.postgresql.session import PostgreSQLSession

BACKEND = PostgreSQL()
SESSION = PostgreSQLSession
CATALOG = PostgreSQLCatalog()
DDL = PostgreSQLDdl
SERVER = PostgreSQLServer()
