from a2a_db.db.mysql.backend import MySQL
from a2a_db.db.mysql.catalog import MySQLCatalog
from a2a_db.db.mysql.ddl import MySQLDdl
from a2a_db.db.mysql.server import MySQLServer
from a2a_db.db.mysql.session import MySQLSession

BACKEND = MySQL()
SESSION = MySQLSession
CATALOG = MySQLCatalog()
DDL = MySQLDdl
SERVER = MySQLServer()
