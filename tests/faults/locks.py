"""Another session that holds rows or a table for a while."""

import threading
import time

from sqlalchemy.exc import DBAPIError

from tests.faults.rows import CONFIGS, TASKS


def row_lock(database, chance):
    if database.engine_name == "sqlite":
        # Its nearest kin: a reader that keeps writers from committing, or a writer that lets others read.
        return chance.choice([["BEGIN", f"SELECT count(*) FROM {TASKS}"], ["BEGIN IMMEDIATE"]])
    table, key = chance.choice([(TASKS, "id"), (CONFIGS, "task_id")])
    rows = f"SELECT {key} FROM {table} WHERE {key} > '{chance.randrange(12):x}' ORDER BY {key} LIMIT 20"
    return ["BEGIN", f"{rows} FOR UPDATE SKIP LOCKED"]


def table_lock(database, chance):
    table = chance.choice([TASKS, CONFIGS])
    if database.engine_name == "sqlite":
        return ["BEGIN EXCLUSIVE"]
    if database.engine_name == "postgresql":
        return ["BEGIN", f"LOCK TABLE {table} IN {chance.choice(['SHARE', 'ACCESS EXCLUSIVE'])} MODE"]
    return [f"LOCK TABLES {table} {chance.choice(['READ', 'WRITE'])}"]


class Lock(threading.Thread):
    def __init__(self, database, statements, seconds, witness):
        super().__init__(daemon=True)
        self._database, self._statements, self._seconds = database, statements, seconds
        self._witness = witness
        self.settled = threading.Event()
        self.taken = False

    def run(self):
        try:
            with self._witness.excused(), self._database.session() as session:
                for statement in self._statements:
                    session.sql(statement)
                self.taken = True
                self.settled.set()
                time.sleep(self._seconds)
        except DBAPIError:
            # The server chose it as a deadlock's victim. That fault is not counted.
            pass
        finally:
            self.settled.set()
