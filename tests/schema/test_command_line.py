"""The SDK tool's command line, and the two tools in turn."""

import sys

import pytest

from a2a_db import api
from a2a_db.declarations import head
from a2a_db.names import PLACEHOLDER_OWNER
from tests.schema.helpers import FIRST, SECOND, assert_complete, describe, owners, stamps, target
from tests.support import samples, sdk
from tests.support.commands import run

pytestmark = pytest.mark.engines("sqlite")
OWNER = "--add_columns_owner_last_updated-default-owner"


def a2a_db(*args, **options):
    return run(sys.executable, "-m", "a2a_db", *args, **options)


def test_the_sdks_flags_before_and_after_the_command(database, old):
    samples.fill(database, 1, old=old, tasks_table="t", push_table="p")
    tasks, push = ("--tasks-table", "t"), ("--push-notification-configs-table", "p")
    done = a2a_db(*tasks, OWNER, "100%", "upgrade", "head", *push, "--database-url", database.url, "-v").check()
    assert "ALTER TABLE t ADD COLUMN owner" in done.stderr and "Next:" in done.stdout
    assert owners(database, "t") == {"100%"}
    assert a2a_db(*tasks, *push, "current", env={"DATABASE_URL": database.url}).stdout == f"{head()} (head)\n"

    assert "DROP TABLE task_events" in database.cli("--sql", "downgrade", "head:base", *tasks, *push).check().stdout
    database.cli(*push, "downgrade", "-1", *tasks).check()
    assert stamps(database) == [SECOND]
    assert database.cli("downgrade", "base", *tasks, *push).code == 3
    assert database.cli("downgrade", "base", "--force", "--json", *tasks, *push).json["revisions"] == []


@pytest.mark.parametrize(("flag", "owner"), [("--legacy-owner", ""), (OWNER, PLACEHOLDER_OWNER)])
def test_only_our_own_flag_can_name_the_anonymous_owner(database, ids, flag, owner):
    assert ("anonymous" in database.cli(flag, "").check().stdout) == (owner == "")
    assert owners(database) == {owner}


def test_what_the_sdks_tool_accepts_and_ignores(database, ids):
    empty = ("--database-url", "", "--tasks-table", "", "--push-notification-configs-table", "")
    environment = {"DATABASE_URL": database.url}
    a2a_db(*empty, OWNER, "alice", "upgrade", OWNER, "", env=environment).check()
    assert owners(database) == {"alice"}
    assert a2a_db(OWNER, "x", "--sql", "current", *empty, env=environment).stdout == f"{head()} (head)\n"
    a2a_db(OWNER, "x", "downgrade", "-1", env=environment).check()
    assert stamps(database) == [SECOND]


def test_no_url_names_the_variable():
    done = a2a_db()
    assert done.code == 2 and "DATABASE_URL" in done.stderr


@pytest.mark.parametrize("revision", ["nonsense", "base:head", "", "+9", "heads-7"])
async def test_a_wrong_revision_changes_nothing(database, revision):
    with pytest.raises(api.UsageError):
        await api.expand(target(database), revision)
    assert await describe(database) == {}


def test_current_waits_for_expand(database, ids):
    assert database.cli("current", "--check").code == 3
    waiting = database.spawn("current", "--check", "--wait", "200")
    assert "Waiting for the database" in waiting.stderr.readline()
    database.cli().check()
    waiting.communicate()
    assert waiting.returncode == 0


def test_current_gives_up_on_a_database_that_never_appears(tmp_path):
    assert a2a_db("--database-url", f"sqlite:///{tmp_path}/a.db", "current", "--wait", "0.1").code == 3


@pytest.mark.engines("sqlite", "postgresql", "mysql")
async def test_either_tool_can_follow_the_other(database, ids):
    sdk.sdk_cli(sdk.STOCK, database.url, "upgrade", FIRST).check()
    await api.expand(target(database), SECOND)
    sdk.sdk_cli(sdk.STOCK, database.url).check()
    await assert_complete(target(database))
    await api.downgrade(target(database))
    await api.expand(target(database))
    database.sql("UPDATE a2a_db_state SET phase = 'contracted'")
    sdk.sdk_cli(sdk.STOCK, database.url, "downgrade").check()
    assert "owner" not in (await describe(database))["tasks"]["columns"]
    await api.expand(target(database))
    await assert_complete(target(database))
    assert database.sql("SELECT phase FROM a2a_db_state") == [("expanded",)]


READ_ONLY = (api.current, api.status, api.check, api.count_owners, api.list_originals, api.downgrade)


async def outcome(command, place):
    try:
        return await command(place)
    except api.A2ADBError as error:
        return error


async def test_looking_creates_no_sqlite_file(tmp_path):
    place = api.Target(f"sqlite:///{tmp_path}/absent.db")
    for command in READ_ONLY:
        assert "no SQLite file" in str(await outcome(command, place))
    assert "ALTER TABLE" in await api.expand_script(place)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.engines("sqlite", "postgresql")
async def test_looking_creates_no_table(database, other, ids):
    for place in (database, other):
        before = await describe(place)
        for command in (*READ_ONLY, api.expand_script, api.downgrade_script):
            await outcome(command, target(place))
        assert await describe(place) == before
