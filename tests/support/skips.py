"""A pytest plugin: a missing program skips a test and says so, and with CI=true any skip fails."""

import os
from collections import Counter

import pytest

from tests.support.servers import MissingBinary


@pytest.hookimpl(wrapper=True)
def _skip_if_missing():
    try:
        return (yield)
    except MissingBinary as missing:
        pytest.skip(str(missing))


pytest_runtest_setup = pytest_runtest_call = _skip_if_missing


@pytest.hookimpl(wrapper=True, tryfirst=True)
def _fail_skips_in_ci():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI", "").lower() == "true":
        report.outcome, report.longrepr = "failed", f"CI=true allows no skip. {report.longrepr[2]}"
    return report


pytest_runtest_makereport = pytest_make_collect_report = _fail_skips_in_ci


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    for reason, count in sorted(reasons.items()):
        terminalreporter.line(f"SKIPPED {count} test(s): {reason.removeprefix('Skipped: ')}", yellow=True)
