"""The state that must not depend on faults: the schema, the phase, the untouched rows and their originals."""

import re
from collections import Counter

from cryptography.fernet import Fernet, InvalidToken

from tests.faults.rows import CONFIGS, TASKS

POSTGRESQL_SCHEMA = """
    SELECT table_name::text, concat_ws(' ', column_name, data_type, is_nullable, column_default)
    FROM information_schema.columns WHERE table_schema = 'public'
    UNION ALL SELECT indrelid::regclass::text, concat_ws(' ', pg_get_indexdef(indexrelid), indisvalid)
    FROM pg_index JOIN pg_class ON oid = indrelid WHERE relnamespace = 'public'::regnamespace
    UNION ALL SELECT conrelid::regclass::text, concat_ws(' ', conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace
"""
ORIGINAL = "saved_by, reason, format, replaced_by, context_id, owner, status, artifacts, history, metadata, config_data"
# For each table: what to read, and whether that starts with a task's id.
CONTENTS = {
    TASKS: ("*", True),
    CONFIGS: ("*", True),
    "a2a_db_originals": (f"task_id, config_id, {ORIGINAL}", True),
    "a2a_db_state": ("tasks_table, phase", False),
    "a2a_alembic_version": ("*", False),
}


def take(database, key, untouched):
    """Counts each fact, so that an original saved twice shows."""
    with database.session() as session:
        schema = _schema(database.engine_name, session)
        facts = Counter(schema)
        for table in CONTENTS.keys() & {table for table, _ in schema}:
            columns, by_task = CONTENTS[table]
            for row in session.sql(f"SELECT {columns} FROM {table}"):
                if not by_task or row[0] in untouched:
                    facts[(table, *(_decrypted(value, key) for value in row))] += 1
    return facts


def differences(expected, found):
    sides = {"missing": expected - found, "unexpected": found - expected}
    return [f"{side}: {str(fact)[:700]}" for side, facts in sides.items() for fact in sorted(facts, key=str)[:4]]


def _schema(engine_name, session):
    if engine_name == "postgresql":
        return session.sql(POSTGRESQL_SCHEMA)
    if engine_name == "sqlite":
        return session.sql("SELECT tbl_name, sql FROM sqlite_master")
    return [
        (table, re.sub(r" AUTO_INCREMENT=\d+|,$", "", line))
        for (table,) in session.sql("SHOW TABLES")
        for line in session.sql(f"SHOW CREATE TABLE {table}")[0][1].splitlines()
    ]


def _decrypted(value, key):
    """No two encryptions are alike."""
    try:
        return ("encrypted", Fernet(key).decrypt(value)) if isinstance(value, bytes) else value
    except InvalidToken:
        return value
