from a2a_db.engines.postgresql.backend import PostgreSQL

BACKEND = PostgreSQL()
