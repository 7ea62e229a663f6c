import json
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from tests.released import release
from tests.released.scene import KEY, Scene
from tests.support.commands import child_environment


class Program:
    """program.py in another process. Each of its functions is a method."""

    def __init__(self, process):
        self._process = process

    def __getattr__(self, name):
        return partial(self._call, name)

    def _call(self, name, *arguments):
        print(json.dumps([name, arguments]), file=self._process.stdin, flush=True)
        value, error = json.loads(self._process.stdout.readline())
        assert error is None, error
        return value


@contextmanager
def program(python):
    # Isolated, so that the release never imports this checkout.
    command = [python, "-I", Path(__file__).with_name("program.py")]
    environment = child_environment({"A2A_DB_ENCRYPTION_KEY": KEY})
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as child:
        yield Program(child)
        child.kill()


@pytest.fixture(scope="session")
def released():
    with program(release.python()) as running:
        yield running


@pytest.fixture(scope="session")
def today():
    with program(sys.executable) as running:
        yield running


@pytest.fixture
def scene(database, old, stock, released, today):
    return Scene(database, old, stock, released, today)
