"""This process: who runs it where, and the settings for one that is ours alone."""

import atexit
import gc
import getpass
import os
import socket


def collect_rarely() -> None:
    """Imports and parsed rows make many objects and few cycles, so the default collector only costs time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def user() -> str:
    try:
        return _plain(getpass.getuser())
    except (KeyError, OSError):
        # A container often runs under a number that has no name.
        return str(os.getuid())


def host() -> str:
    return _plain(socket.gethostname())


def has_ended(on_host: str, pid: int) -> bool:
    """Whether a process is known to be gone, which it can be only on this host."""
    if os.name != "posix" or on_host != host():
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _plain(name: str) -> str:
    return name.encode(errors="replace").decode()[:255]
