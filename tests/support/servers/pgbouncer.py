"""PgBouncer in transaction mode, in front of a PostgreSQL server."""

import re
import signal
import socket
from contextlib import contextmanager

from tests.support.commands import run
from tests.support.servers.binaries import find
from tests.support.servers.process import HOST, Daemon, free_port, hand_over, temporary_folder, unprivileged


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def pgbouncer(server, database, overrides):
    program, port, account = find("pgbouncer", "pgbouncer"), free_port(), unprivileged()
    settings = {
        "listen_addr": HOST,
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "scram-sha-256",
        "auth_file": "users.txt",
        "pool_mode": "transaction",
        # Otherwise a lone client always gets the same backend, and session state seems to work.
        "server_round_robin": 1,
    }
    version = re.search(r"(\d+)\.(\d+)", run(program, "--version").stdout)
    if tuple(map(int, version.groups())) >= (1, 21):
        # These releases can track prepared statements, which would hide what older ones break.
        settings["max_prepared_statements"] = 0
    lines = ["[databases]", f"{database} = host={server.host} port={server.port}", "[pgbouncer]"]
    lines += [f"{name} = {value}" for name, value in (settings | overrides).items()]
    with temporary_folder("pgbouncer") as folder:
        (folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        (folder / "users.txt").write_text(f'"{server.user}" "{server.password}"\n')
        hand_over(folder, account)
        daemon = Daemon(
            [program, "pgbouncer.ini"],
            folder,
            ready=lambda: _listens(port),
            crash_signal=signal.SIGKILL,
            account=account,
        )
        try:
            yield server.url(database, port=port)
        finally:
            daemon.end(signal.SIGKILL)
