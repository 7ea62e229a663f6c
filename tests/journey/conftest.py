import inspect
import logging

import pytest
from cryptography.fernet import Fernet

from a2a_db import api
from a2a_db.jobs.content import ContentJob
from a2a_db.phases import writers
from tests.support.agents import old_agents, serve  # noqa: F401


@pytest.fixture
def target(database):
    return api.Target(database.url)


@pytest.fixture
def key():
    return Fernet.generate_key()


@pytest.fixture
def batches(monkeypatch):
    """The ids of each batch that this process decides on. `batches.meanwhile(ids)` runs before the batch writes."""

    class Batches(list):
        def meanwhile(self, ids):
            pass

    seen, decide = Batches(), ContentJob.decide

    async def watched(job, context, rows):
        outcomes = await decide(job, context, rows)
        seen.append([row.key[0] for row in rows])
        if inspect.isawaitable(waiting := seen.meanwhile(seen[-1])):
            await waiting
        return outcomes

    monkeypatch.setattr(ContentJob, "decide", watched)
    return seen


@pytest.fixture
def while_watching(monkeypatch, caplog):
    """`while_watching(words, action)` acts inside the quiet period whose log line has those words."""
    actions = {}

    def act(record):
        for words in [words for words in actions if words in record.getMessage()]:
            actions.pop(words)()
        return True

    # No rolling store runs in these tests, so there is none to wait for.
    monkeypatch.setattr(writers, "SWITCH_TIME", 0)
    monkeypatch.setattr(writers.log, "filters", [act])
    caplog.set_level(logging.INFO, "a2a_db")
    yield actions.__setitem__
    assert not actions
