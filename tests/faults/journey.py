"""To 1.0 and back: once undisturbed, and then under traffic and faults, which must change nothing."""

import random
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass

from cryptography.fernet import Fernet

from tests.faults import rows, snapshot, stage
from tests.faults.command import Command
from tests.faults.rolling import RollingStore
from tests.faults.rows import CONFIGS, TASKS
from tests.faults.witness import Witness
from tests.support.conversations import Ledger, StoreTraffic
from tests.support.servers.base import NetworkServer
from tests.support.servers.proxy import Proxy

USER = "alice"
STEPS = {
    "expand": "expand",
    "migrate": "migrate {pace} {key}",
    "owners by metadata": "owners assign --from-metadata channel {pace}",
    "owners for the rest": f"owners assign --all {USER} {{pace}}",
    "contract": "contract --yes --quarantine --quiet-period {quiet} {pace} {key}",
    "rollback": "rollback --yes --quiet-period {quiet} {pace} {key}",
    "downgrade": "downgrade --force",
}
ORDINARY_ROWS = 70
# Seconds
LONGEST_WAIT = 2
MOST_FAULTS_PER_JOURNEY = 28
# Traffic and gates make a run longer than the undisturbed one, and its last statements must be in reach.
STRETCH = 1.1


@dataclass
class Outcome:
    code: int
    ticks: int
    facts: Counter


class Journeys:
    """`old` and `stock` are the drivers of the two SDKs. `landed` counts faults by step and kind.

    The server must be one that nobody else uses, since a failover moves it. With `other_node`, of a Galera
    cluster, the traffic goes there.
    """

    def __init__(
        self, server, old, stock, seed, ordinary_rows=ORDINARY_ROWS, longest_wait=LONGEST_WAIT, other_node=None
    ):
        self._server, self._old, self._stock = server, old, stock
        self._seed, self._ordinary_rows = seed, ordinary_rows
        self._chance = random.Random(f"{seed} {server.engine_name}")
        self._key = Fernet.generate_key()
        self._deck = []
        self.landed = Counter()
        self.witness = Witness(longest_wait, allow_conflicts=bool(other_node))
        self._other_node = other_node

    def run(self, faults):
        with tempfile.NamedTemporaryFile(buffering=0) as self._key_file:
            self._key_file.write(self._key)
            self._expected = self._travel_undisturbed()
            while (left := faults - self.landed.total()) > 0:
                with self._server.database() as database, ExitStack() as stack:
                    self._proxy = None
                    if isinstance(self._server, NetworkServer):
                        # One for the command, which can go silent, and one for everybody else.
                        self._proxy, public = (stack.enter_context(Proxy(self._server)) for _ in range(2))
                        database = database.through(self._server.url(database, port=public.port))
                    self._travel(database, min(left, MOST_FAULTS_PER_JOURNEY))

    def _arguments(self, url, step, quiet):
        # The rate also sets the size of a batch, so that a small table still takes several.
        pace, key = f"--max-rate {self._ordinary_rows * 3}", f"--encryption-key-file={self._key_file.name}"
        return ["--database-url", url, *STEPS[step].format(pace=pace, key=key, quiet=quiet).split()]

    def _travel_undisturbed(self):
        outcomes = {}
        with self._server.database() as database:
            self._untouched = set(rows.fill(database, self._old, self._key, self._ordinary_rows))
            for step in STEPS:
                with Command(self._arguments(database.url, step, quiet=0)) as command:
                    code = command.finish()
                    assert code in (0, 4), command.output
                outcomes[step] = Outcome(code, command.ticks, snapshot.take(database, self._key, self._untouched))
        return outcomes

    def _travel(self, database, faults):
        rows.fill(database, self._old, self._key, self._ordinary_rows)
        ledger, goal, steps = Ledger(), self.landed.total() + faults, list(STEPS)

        def take(count):
            for _ in range(count):
                share = -((self.landed.total() - goal) // len(steps))
                self._take(database, steps.pop(0), share)

        with ExitStack() as stack:
            url = self._other_node.url(database) if self._other_node else database.url
            old_store = stack.enter_context(closing(self._old.store(url, encryption_key=self._key)))
            new_store = stack.enter_context(closing(RollingStore(url, self._key, USER)))
            old, new = (
                StoreTraffic(store, ledger, f"{self._seed} {name}", pause=0.02, max_tasks=6)
                for name, store in (("old", old_store), ("new", new_store))
            )
            with old:
                take(1)
                with new:
                    take(3)
            with new:
                take(1)
            self._verify_contracted(database, ledger)
            with new:
                take(1)
            with old:
                take(1)
        with closing(self._old.store(database.url, encryption_key=self._key)) as store:
            ledger.verify(store)
            assert all(store.get_many(self._untouched))
            for task_id, count in database.sql(f"SELECT task_id, count(*) FROM {CONFIGS} GROUP BY task_id"):
                assert len(store.get_configs(task_id)) == count
        self.witness.judge(old)
        self.witness.judge(new)

    def _take(self, database, step, faults):
        expected, position = self._expected[step], 0
        points = sorted(self._chance.randrange(int(expected.ticks * STRETCH)) for _ in range(faults))
        urls = (self._proxy.url(database) if self._proxy else database.url, database.url)
        arguments = [self._arguments(url, step, quiet=0.1) for url in urls]
        with stage.Stage(database, self._proxy, *arguments, self.witness, self._chance) as scene:
            for point in points:
                if not scene.command.advance(point - position):
                    break
                position = point
                self._strike(scene, step)
            for code, output in scene.finish():
                assert code == expected.code, f"{step} exited {code}:\n{output}"
        differences = snapshot.differences(expected.facts, snapshot.take(database, self._key, self._untouched))
        assert not differences, "\n".join([f"after {step}", *differences])

    def _strike(self, scene, step):
        """Kinds are dealt from a shuffled deck, so that a short run has each of them."""
        kinds = stage.kinds(self._server)
        self._deck = self._deck or self._chance.sample(kinds, len(kinds))
        print(f"{step}: {self._deck[-1]} at {scene.command.statement}", flush=True)
        if getattr(scene, self._deck[-1])():
            self.landed[step, self._deck.pop()] += 1

    def _verify_contracted(self, database, ledger):
        """The SDK's own stores, with nothing of ours, read every row as its owner."""
        assert database.sql("SELECT 1 FROM a2a_db_originals WHERE replaced_by IS NULL"), "nothing was quarantined"
        for table in (TASKS, CONFIGS):
            assert database.sql(f"SELECT DISTINCT protocol_version FROM {table}") == [("1.0",)], table
        with closing(self._stock.store(database.url, encryption_key=self._key, user=USER)) as store:
            ledger.verify(store)
            for task_id, owner in database.sql(f"SELECT id, owner FROM {TASKS}"):
                assert store.get(task_id, user=owner)
            for task_id, owner in database.sql(f"SELECT task_id, owner FROM {CONFIGS}"):
                assert store.get_configs(task_id, user=owner)
