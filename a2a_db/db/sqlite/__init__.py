from a2a_db.db.sqlite.backend import SQLite
from a2a_db.db.sqlite.catalog import SQLiteCatalog
from a2a_db.db.sqlite.ddl import SQLiteDdl
from a2a_db.db.sqlite.server import SQLiteServer
from a2a_db.db.sqlite.session import SQLiteSession

BACKEND = SQLite()
SESSION = SQLiteSession
CATALOG = SQLiteCatalog()
DDL = SQLiteDdl
SERVER = SQLiteServer()
