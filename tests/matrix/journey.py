"""To 1.0 and back in one case. It ends in the right data, or in a refusal before the step's first write."""

import asyncio
import json
import re
from contextlib import ExitStack, contextmanager

from a2a_db import api
from tests.journey.steps import OPEN_GATE, PUSH, everything, labels
from tests.support import samples

DEADLINE = 20
CONTENT = "SELECT id, status, artifacts, history, metadata FROM tasks"
STEPS = {
    "expand": api.expand,
    "migrate": api.migrate,
    "owners assign": lambda target: api.assign_owners(target, everyone="alice"),
    "contract": lambda target: api.contract(target, gate=api.GateOptions(quiet_period=0.01, yes=True)),
    "rollback": lambda target: api.rollback(target, gate=api.GateOptions(quiet_period=0.01, yes=True)),
    "downgrade": lambda target: api.downgrade(target, force=True),
}


def _tasks():
    text = {"kind": "text", "text": "é 😀 \\ ' \" % :name"}
    untidy = [
        samples.task("no zone", status={"state": "working", "timestamp": "2025-07-02 18:43:53"}),
        samples.task("quoting", artifacts=[{"artifactId": "a", "parts": [text]}]),
    ]
    return [*samples.tasks(12, messages=2), *untidy]


@contextmanager
def server_for(case, shared):
    own = next((variation for variation in case if variation.needs_own_server), None)
    with ExitStack() as stack:
        yield stack.enter_context((own.server_class or type(shared))(settings=own.server_settings)) if own else shared


def travel(case, server, old, stock):
    """Return the refusal, if the journey ends in one."""
    with server.database() as database:
        tasks, store = _tasks(), old.store(database.url).initialize()
        store.save_many(tasks)
        store.set_config(tasks[0]["id"], config := samples.push_config())
        store.close()
        for statement in (statement for variation in case for statement in variation.prepare):
            database.sql(statement)
        went_in = _content(database), [database.sql(variation.kept) for variation in case if variation.kept]
        for step in STEPS:
            if refusal := _take(step, case, database):
                return refusal
            if step == "contract":
                assert (labels(database), labels(database, PUSH)) == ({"1.0": len(tasks)}, {"1.0": 1})
                if all(variation.suits_the_sdk for variation in case):
                    _verify_contracted(database, stock, tasks, config)
        assert (_content(database), [database.sql(each.kept) for each in case if each.kept]) == went_in
        store = old.store(database.url)
        assert store.get_configs(tasks[0]["id"]) == [config]
        store.close()
    return None


def _take(step, case, database):
    before, foreseen = everything(database), None
    try:
        with ExitStack() as stack:
            url = database.url
            for variation in case:
                url = stack.enter_context(variation.around(database, url))
            target = api.Target(url, deadline=DEADLINE)
            if step in ("expand", "migrate", "contract", "rollback"):
                foreseen = asyncio.run(api.check(target, step, gate=OPEN_GATE))
            assert getattr(asyncio.run(STEPS[step](target)), "exit_code", 0) == 0, f"{step} left rows undecided"
    except api.A2ADBError as error:
        causes = [variation.refusal for variation in case if variation.refusal]
        is_named = any(re.search(cause, str(error)) for cause in causes)
        assert is_named and not re.search("reported:|refused:|Gave up", str(error)), f"{step} failed: {error}"
        assert not (foreseen and foreseen.safe), f"check said that {step} is safe, but: {error}"
        assert everything(database) == before, f"{step} wrote before it refused"
        return f"{step}: {error}"
    assert foreseen is None or foreseen.safe, f"{step} worked, though check said: {foreseen.findings}"
    return None


def _content(database):
    return {id: [text and json.loads(text) for text in texts] for id, *texts in database.sql(CONTENT)}


def _verify_contracted(database, stock, tasks, config):
    store = stock.store(database.url, user="alice")
    listed = {task["id"]: task for task in store.list(pageSize=100, includeArtifacts=True)["tasks"]}
    assert listed.keys() == {task["id"] for task in tasks}
    assert listed[tasks[-1]["id"]]["artifacts"][0]["parts"] == [{"text": tasks[-1]["artifacts"][0]["parts"][0]["text"]}]
    [(last_updated,)] = database.sql("SELECT last_updated FROM tasks WHERE id = :id", id=tasks[-2]["id"])
    assert str(last_updated).startswith("2025-07-02 18:43:53")
    assert [found["token"] for found in store.get_configs(tasks[0]["id"])] == [config["token"]]
    store.close()
