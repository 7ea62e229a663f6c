"""Whatever the SDK's store honours, ours honours: each customisation gives the same answers through every way in."""

import sys

import pytest

from tests.conversions import agents
from tests.support.commands import CHECKOUT, run

# The rolling stores write 0.3 here, and the installed ones 1.0.
PHASES = {"functions": "compat", "rolling": "compat", "install": "contracted"}


def answers(way, database):
    return (
        run(sys.executable, "-m", "tests.conversions.differential.bench", way, database.url, cwd=CHECKOUT).check().json
    )


@pytest.mark.engines("postgresql", "mysql")
def test_every_way_in_answers_as_the_sdk_does(expanded):
    expected = answers("sdk", expanded)
    assert sum(map(bool, expected.values())) > 35
    for way, phase in PHASES.items():
        agents.set_phase(expanded, phase)
        found = answers(way, expanded)
        for name in expected:
            assert found[name] == expected[name], (way, name)
