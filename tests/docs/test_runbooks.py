"""The README and the runbooks, run on a database that 0.3 filled, with their output compared."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography.fernet import Fernet

from a2a_db import api
from tests.conversions.conftest import install_lasts_one_test  # noqa: F401
from tests.docs.reader import Reader
from tests.support import samples, sdk

pytestmark = pytest.mark.engines("postgresql")


@pytest.fixture
def agent_url(tmp_path):
    (tmp_path / ".well-known").mkdir()
    card = {"name": "agent", "supportedInterfaces": [{"url": "/", "protocolVersion": "1.0"}]}
    (tmp_path / ".well-known" / "agent-card.json").write_text(json.dumps(card))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def reader(database, old, tmp_path, agent_url):
    key = Fernet.generate_key().decode()
    samples.fill(database, 900, old=old)
    store = old.store(database.url, encryption_key=key)
    for number in range(100):
        store.save(samples.task(number, id=f"task-{number}"))
        store.set_config(f"task-{number}", samples.push_config(number))
    store.close()
    database.sql(
        "UPDATE tasks SET metadata = json_build_object('adk_user_id', CASE WHEN n % 2 = 0 THEN 'alice' ELSE 'bob' END)"
        " FROM (SELECT id, row_number() OVER (ORDER BY id) n FROM tasks) numbered WHERE numbered.id = tasks.id"
    )
    (tmp_path / "owners.csv").write_text("task_id,owner\ntask-1,alice\n")
    return Reader(database, tmp_path, agent_url, key)


def labels(database):
    return {label for (label,) in database.sql("SELECT protocol_version FROM tasks")}


async def test_zero_downtime_and_rollback(reader, database, old):
    await reader.follow("docs/zero-downtime.md")
    assert labels(database) == {"1.0"}
    await reader.follow("docs/rollback.md")
    assert old.store(database.url).get("task-1")["history"] == samples.task(1, id="task-1")["history"]


async def test_readme(reader, database):
    await reader.follow("README.md")
    assert labels(database) == {"1.0"}


async def test_single_instance(reader, database):
    await reader.follow("docs/single-instance.md")
    assert labels(database) == {"0.3"}


async def test_api_stores_and_owners(reader, database):
    await api.expand(api.Target(database.url))
    await reader.follow("docs/stores.md")
    await reader.follow("docs/owners.md")
    database.sql("DELETE FROM push_notification_configs")
    await reader.follow("docs/python-api.md")
    assert labels(database) == {None, "0.3"}


async def test_recovery(reader, database):
    sdk.sdk_cli(sdk.STOCK, database.url, "--tasks-table", "mistyped").check()
    database.sql("""UPDATE tasks SET status = '{"state": "TASK_STATE_WORKING"}' WHERE id = 'task-1'""")
    await reader.follow("docs/recovery.md")
    assert labels(database) == {None, "0.3"}
