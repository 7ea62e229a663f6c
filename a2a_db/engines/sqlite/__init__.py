from a2a_db.engines.sqlite.backend import SQLite

BACKEND = SQLite()
