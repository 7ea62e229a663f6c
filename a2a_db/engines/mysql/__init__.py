from a2a_db.engines.mysql.backend import MySQL

BACKEND = MySQL()
