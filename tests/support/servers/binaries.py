"""Where an engine's programs are."""

import os
import shutil
from pathlib import Path

from tests.support.commands import CACHE


class MissingBinary(Exception):
    """A program that a test needs is not installed. Under pytest this skips the test."""


def _variable(engine):
    return f"A2A_DB_TEST_{engine.upper()}_BIN"


def folders(engine):
    # A folder that was asked for by name must not quietly give way to another version.
    if named := os.environ.get(_variable(engine)):
        return [Path(named)]
    debian = sorted(Path("/usr/lib").glob(f"{engine}/*/bin"), reverse=True)
    installed = [CACHE / "servers" / engine / "bin", Path("/opt/a2a-db") / engine / "bin"]
    return [*installed, *map(Path, os.get_exec_path()), *debian, Path("/usr/sbin")]


def find(engine, program, *, near=None, accept=lambda path: True):
    """Prefers the folder of the program `near`, so that a client matches its server."""
    for folder in ([near.parent] if near else []) + folders(engine):
        if (found := shutil.which(program, path=folder)) and accept(Path(found)):
            return Path(found).resolve()
    raise MissingBinary(f"{engine}: no {program} found; install it, or set {_variable(engine)} to its folder")
