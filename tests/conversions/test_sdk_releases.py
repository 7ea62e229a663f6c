"""This folder's tests again, under earlier releases of the SDK, SQLAlchemy and protobuf."""

import os
import sys
from pathlib import Path

import pytest

from a2a_db.conversions.rules.stock import SDK_RELEASES
from tests.support.commands import CHECKOUT, run
from tests.support.sdk import sdk_python

HERE = Path(__file__)
OLDEST = ["sqlalchemy<2.1", "protobuf==5.29.5"]
# A2A_DB_TEST_SDKS=all runs every release on which a store may go around the ORM.
BETWEEN = SDK_RELEASES[1:-1] if os.environ.get("A2A_DB_TEST_SDKS") == "all" else ("1.1.5", "1.3.0")
ON_SQLITE = "not (postgresql or mysql or mariadb or a_command or no_phase or any_token or equal_the_sdks or every_way)"


def run_suite(python, selection, **environment):
    options = ["-q", "-p", "no:cacheprovider", "--ignore", HERE, "-k", selection]
    result = run(python, "-m", "pytest", HERE.parent, *options, cwd=CHECKOUT, env=environment)
    assert result.code == 0, result.output[-6000:]


def test_the_oldest_sdk_with_the_oldest_sqlalchemy(server, engine_name):
    """`server` is started here, and the nested run borrows it."""
    selection = {
        "sqlite": "not (postgresql or mysql or mariadb)",
        "postgresql": "postgresql and (main_job or private or test_rolling or test_turns or test_sessions)",
    }.get(
        engine_name, f"{engine_name} and (main_job or private or needs_no_session or follows_the_phase or two_writers)"
    )
    run_suite(sdk_python("1.0.0", ours=True, extra=OLDEST), selection)


@pytest.mark.parametrize("version", BETWEEN)
def test_the_releases_between(version):
    run_suite(sdk_python(version, ours=True), ON_SQLITE)


@pytest.mark.parametrize("protobuf", ["oldest", "newest"])
def test_protobuf_in_pure_python(protobuf):
    python = sdk_python("1.0.0", ours=True, extra=OLDEST) if protobuf == "oldest" else sys.executable
    selection = "sqlite and rolling and (main_job or odd_rows)"
    run_suite(python, selection, PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION="python")
