"""This folder's tests again, under earlier SDK releases."""

from pathlib import Path

import pytest

from tests.support.commands import CHECKOUT, run
from tests.support.sdk import sdk_python

HERE = Path(__file__)


def run_suite(python, selection):
    options = ["-q", "-p", "no:cacheprovider", "--ignore", HERE, "-k", selection]
    result = run(python, "-m", "pytest", HERE.parent, *options, cwd=CHECKOUT)
    assert result.code == 0, result.output[-6000:]


def test_the_oldest_sdk_with_the_oldest_sqlalchemy(server, engine_name):
    """`server` is started here, and the nested run borrows it."""
    selection = {
        "sqlite": "not (postgresql or mysql or mariadb)",
        "postgresql": "postgresql and not (phase or interleavings or odd_rows or any_token)",
    }.get(
        engine_name, f"{engine_name} and (main_job or private or needs_no_session or follows_the_phase or two_writers)"
    )
    run_suite(sdk_python("1.0.0", ours=True, extra=["sqlalchemy<2.1"]), selection)


@pytest.mark.parametrize("version", ["1.1.5", "1.2.3", "1.3.0"])
def test_the_releases_between(version):
    selection = "not (postgresql or mysql or mariadb or a_command or no_phase or any_token or equal_the_sdks)"
    run_suite(sdk_python(version, ours=True), selection)
