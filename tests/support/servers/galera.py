"""A MariaDB Galera cluster of two nodes."""

from contextlib import contextmanager
from pathlib import Path

from tests.support.servers.binaries import MissingBinary
from tests.support.servers.mariadb import MariaDB
from tests.support.servers.process import HOST, free_port, unprivileged
from tests.support.waiting import wait_until

PROVIDER = Path("/usr/lib/galera/libgalera_smm.so")


class Node(MariaDB):
    def __init__(self, joins=None):
        if not PROVIDER.exists():
            raise MissingBinary(f"galera: no {PROVIDER} found; install galera-4")
        self.cluster_address = f"{HOST}:{free_port()}"
        provider_options = {
            "gmcast.listen_addr": f"tcp://{self.cluster_address}",
            "ist.recv_addr": f"{HOST}:{free_port()}",
            "gcache.size": "16M",
            # Neither node has a majority alone, so a busy machine must not make them suspect each other.
            "evs.suspect_timeout": "PT60S",
            "evs.inactive_timeout": "PT90S",
        }
        super().__init__(
            settings={
                "binlog-format": "ROW",
                "innodb-autoinc-lock-mode": 2,
                "wsrep-on": "ON",
                "wsrep-provider": PROVIDER,
                "wsrep-provider-options": ";".join(f"{name}={value}" for name, value in provider_options.items()),
                "wsrep-cluster-address": f"gcomm://{joins.cluster_address if joins else ''}",
                "wsrep-node-address": self.cluster_address,
                "wsrep-sst-receive-address": f"{HOST}:{free_port()}",
                # As for any application that reads on one node what it wrote on another.
                "wsrep-sync-wait": 1,
            }
        )
        if joins:
            self.password = joins.password

    @property
    def _account(self):
        # The rsync daemon that receives the first node's data does not keep root's rights.
        return unprivileged()

    def _initialize(self):
        super()._initialize()
        script = self.folder / "init.sql"
        script.write_text(f"SET wsrep_on = OFF;\n{script.read_text()}")

    def status(self, name):
        return self.sql(f"SHOW GLOBAL STATUS LIKE 'wsrep_{name}'")[0][1]


@contextmanager
def galera():
    with Node() as first, Node(joins=first) as second:
        wait_until(lambda: second.status("local_state_comment") == "Synced", "the second node to join")
        yield first, second
