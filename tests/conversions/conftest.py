from types import SimpleNamespace

import pytest
from a2a.server.tasks import DatabaseTaskStore

from a2a_db import api
from a2a_db.conversions.rules import phase, state
from tests.conversions import agents


@pytest.fixture
async def expanded(database):
    await api.expand(api.Target(database.url))
    return database


@pytest.fixture(params=[agents.with_functions, agents.rolling, agents.traced], ids=["functions", "rolling", "traced"])
def make_agent(request):
    return request.param


@pytest.fixture(autouse=True)
def patient_bookkeeping(monkeypatch):
    """On a busy machine a store would give up on the phase, and write 0.3."""
    monkeypatch.setattr(phase, "_READ_TIMEOUT", 60)
    monkeypatch.setattr(phase, "_BEAT_TIMEOUT", 60)


@pytest.fixture(autouse=True)
def install_lasts_one_test(monkeypatch):
    monkeypatch.setattr(state.DEFAULTS, "follows_phase", False)
    monkeypatch.setattr(state.DEFAULTS, "enforce_owners", True)
    monkeypatch.setattr(DatabaseTaskStore, state.SENDER, False, raising=False)


@pytest.fixture
def clock(monkeypatch):
    """The stores' clock, which stands still until a test moves it."""
    clock = SimpleNamespace(now=1.0)
    monkeypatch.setattr(phase, "monotonic", lambda: clock.now)
    return clock
