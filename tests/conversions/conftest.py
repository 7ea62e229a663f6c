import pytest

from a2a_db import api
from a2a_db.conversions import phase
from tests.conversions import agents


@pytest.fixture
async def expanded(database):
    await api.expand(api.Target(database.url))
    return database


@pytest.fixture(params=[agents.with_functions, agents.rolling], ids=["functions", "rolling"])
def make_agent(request):
    return request.param


@pytest.fixture(autouse=True)
def patient_bookkeeping(monkeypatch):
    """On a busy machine a store would give up on the phase, and write 0.3."""
    monkeypatch.setattr(phase, "_READ_TIMEOUT", 60)
    monkeypatch.setattr(phase, "_BEAT_TIMEOUT", 60)


@pytest.fixture
def uncached_phase(monkeypatch):
    monkeypatch.setattr(phase, "PHASE_CACHE", 0)
