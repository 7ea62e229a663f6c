"""Long-lived processes and their folders, which never outlive the process that made them."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.waiting import wait_until

HOST = "127.0.0.1"
MEMORY = Path("/dev/shm")


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def unprivileged():
    """Popen options for the programs that refuse to run as root."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_over(folder, account):
    if account:
        for path in (folder, *folder.iterdir()):
            os.chown(path, account["user"], account["group"])


def _after_our_death(script, argument):
    """A shell that waits for its stdin to close, which happens even if we die by SIGKILL."""
    return subprocess.Popen(
        ["sh", "-c", f"read _; {script}", "sh", str(argument)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _dismiss(watcher):
    with watcher:
        watcher.kill()


@contextmanager
def temporary_folder(label, *, in_memory=False):
    roomy = in_memory and os.access(MEMORY, os.W_OK) and shutil.disk_usage(MEMORY).free > 8 * 2**30
    folder = Path(tempfile.mkdtemp(prefix=f"a2a-db-{label}-", dir=MEMORY if roomy else None))
    watcher = _after_our_death('sleep 2; rm -rf "$1"', folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _dismiss(watcher)


class Daemon:
    def __init__(self, command, folder, *, ready, crash_signal, account):
        log = folder / "server.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **account,
            )
        self._watcher = _after_our_death(f'kill -{crash_signal.value} "$1"', self._process.pid)
        try:
            wait_until(lambda: self._process.poll() is not None or ready(), f"{command[0]} to start", 120)
            if self._process.returncode is not None:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text(errors='replace')[-4000:]}")
        except BaseException:
            self.end(crash_signal)
            raise

    def end(self, signal):
        self._process.send_signal(signal)
        self._process.wait()
        _dismiss(self._watcher)
