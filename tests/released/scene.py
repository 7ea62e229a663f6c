"""A database that the first release has worked on, and what its rows must be in the end."""

import subprocess
from functools import partial

from cryptography.fernet import Fernet

from tests.journey import odd_rows
from tests.journey.steps import PUSH, labels
from tests.released import release
from tests.support import samples
from tests.support.commands import Result, child_environment
from tests.support.driver import SdkError
from tests.support.waiting import wait_until

KEY = Fernet.generate_key().decode()
GATE = ("--yes", "--quiet-period", "0")
BROKEN = "broken"


def of_v10(id):
    """A task and a push config with values that 0.3 has no field for."""
    part = {"text": "a,b", "filename": "a.csv", "mediaType": "text/csv"}
    task = {"id": id, "contextId": "c", "status": {"state": "TASK_STATE_WORKING"}}
    config = {"id": "hook", "taskId": id, "tenant": "acme", "url": "https://hooks.invalid/", "token": "secret"}
    return task | {"artifacts": [{"artifactId": "a", "parts": [part]}]}, config


def command(program, database, *words, codes=(0,)):
    result = Result(*program.command("--database-url", database.url, "--json", *map(str, words)))
    assert result.code in codes, result.output
    return result.json


class Scene:
    def __init__(self, database, old, stock, released, today):
        self.database, self._stock, self._released, self._today = database, stock, released, today
        self.released, self.today = partial(command, released, database), partial(command, today, database)
        self._old = old.store(database.url, encryption_key=KEY).initialize()

    def expand(self, more_rows=0):
        """0.3 writes its rows, the release expands, and one of its rolling stores adds a task."""
        several = {"credentials": "secret", "schemes": ["Basic", "Bearer"]}
        tasks = [
            samples.task(id="plain", metadata={"user": "alice"}),
            odd_rows.with_timestamp("yesterday", "yesterday"),
            odd_rows.with_part("url-safe", {"kind": "file", "file": {"bytes": "----____QUJD"}}),
            *samples.tasks(more_rows, messages=0),
        ]
        self._old.save_many(tasks)
        self._old.set_config("plain", samples.push_config(1))
        self._old.set_config("yesterday", samples.push_config(2, authentication=several))
        odd_rows.add_not_a_task(self.database, self._old, BROKEN)
        self._broken = self._broken_row()
        self.released("expand")
        self._released.start_rolling_stores(self.database.url, KEY)
        self._released.save(*of_v10("new"))
        self.ids = [*(task["id"] for task in tasks), "new"]
        self._for_v03, self._for_v1 = self._read(self._old), self._released.read(self.ids)
        assert self._for_v1["new"] == [of_v10("new")[0], [of_v10("new")[1]]]
        self._stop_instances()

    def kill_during(self, *words, when):
        script = release.python().with_name("a2adb")
        line = [script, "--database-url", self.database.url, *words, "--max-rate", "5"]
        environment = child_environment({"A2A_DB_ENCRYPTION_KEY": KEY})
        with subprocess.Popen(line, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                wait_until(lambda: process.poll() is not None or when())
            finally:
                process.kill()
        assert process.returncode < 0, "the run ended before it was killed"

    def look(self, phase):
        """The commands that read, with no expand by today's code."""
        assert self.today("status")["phase"] == phase
        assert self.today("check", "--quiet-period", 0, codes=(0, 4))["phase"] == phase
        assert self.today("history")["runs"] == []

    def finish(self):
        self.today("owners", "assign", "--all", "alice")
        assert self.today("contract", "--quarantine", *GATE)["phase"] == "contracted"
        assert self._read(self._stock.store(self.database.url, encryption_key=KEY, user="alice")) == self._for_v1
        assert labels(self.database) == {"1.0": len(self.ids)}
        assert labels(self.database, PUSH) == {"1.0": 3}
        assert self.today("status")["quarantined"] == 1
        assert not self._takes_inserts_from_v03()

    def undo(self):
        owners = set(self.database.sql("SELECT id, owner FROM tasks"))
        result = self.today("rollback", *GATE, codes=(4,))
        assert [rows["ids"] for rows in result["tables"]["tasks"]["problems"].values()] == [[BROKEN]]
        assert self._read(self._old) == self._for_v03
        assert self._broken_row() == self._broken
        assert owners <= set(self.database.sql("SELECT id, owner FROM tasks"))
        self._today.start_rolling_stores(self.database.url, KEY)
        assert self._today.read(self.ids) == self._for_v1
        self._stop_instances()
        assert self._takes_inserts_from_v03()

    def _stop_instances(self):
        """As five idle minutes would. No command then waits for them to switch."""
        self.database.sql("DELETE FROM a2a_db_instances")

    def _read(self, store):
        return {id: [store.get(id), store.get_configs(id)] for id in self.ids}

    def _broken_row(self):
        return self.database.sql("SELECT context_id, status, artifacts, history FROM tasks WHERE id = :id", id=BROKEN)

    def _takes_inserts_from_v03(self):
        try:
            self._old.save(samples.task(id="late"))
        except SdkError:
            return False
        self._old.delete("late")
        return True
