"""This folder's tests again, under earlier releases of the SDK, SQLAlchemy and protobuf.

By default a sample runs. With A2A_DB_TEST_SDKS=all, more of them run on every release that a store counts as tested.
"""

import os
import sys
from pathlib import Path

import pytest

from a2a_db.conversions.rules.stock import SDK_RELEASES
from tests.support.commands import CHECKOUT, run
from tests.support.sdk import sdk_python

HERE = Path(__file__)
EVERYTHING = os.environ.get("A2A_DB_TEST_SDKS") == "all"
OLDEST = ["sqlalchemy<2.1", "protobuf==5.29.5"]
# One test for each way in which we lean on the SDK's or SQLAlchemy's insides.
SAMPLE = "(main_job or private or follow_their or needs_no_session or old_copy or body_and_headers or installed_sdk)"


def run_suite(python, selection, **environment):
    options = ["-q", "-p", "no:cacheprovider", "--ignore", HERE, "-k", selection]
    result = run(python, "-m", "pytest", HERE.parent, *options, cwd=CHECKOUT, env=environment)
    assert result.code == 0, result.output[-6000:]


@pytest.mark.engines("sqlite", "postgresql", "mysql")
def test_the_oldest_sdk_with_the_oldest_sqlalchemy(server, engine_name):
    """`server` is started here, and the nested run borrows it."""
    selection = f"{engine_name} and ({SAMPLE} or lost_or_interrupted) and not (with_readers or with_functions)"
    run_suite(sdk_python("1.0.0", ours=True, extra=OLDEST), selection)


@pytest.mark.parametrize("version", SDK_RELEASES[1:-1] if EVERYTHING else ["1.2.3"])
def test_the_releases_between(version):
    run_suite(sdk_python(version, ours=True), f"sqlite and {SAMPLE}" + " and not with_" * (not EVERYTHING))


@pytest.mark.parametrize("protobuf", ["oldest", "newest"])
def test_protobuf_in_pure_python(protobuf):
    python = sdk_python("1.0.0", ours=True, extra=OLDEST) if protobuf == "oldest" else sys.executable
    run_suite(python, "sqlite and rolling and saved_again", PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION="python")
