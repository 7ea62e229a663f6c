"""What the commands print."""

import json
import sys

import pytest
from sqlalchemy import make_url

from tests.journey import odd_rows
from tests.support import samples
from tests.support.commands import run

HOSTILE_ID = "a\x1b[2J\x07\x9b\nb"
GATE = ("--yes", "--quiet-period", 0)
JOURNEY = [
    (4, "check"),
    (0, "expand"),
    (4, "migrate"),
    (4, "contract", *GATE),
    (0, "status"),
    (0, "originals", "list"),
    (4, "rollback", *GATE),
    (0, "originals", "restore", "--all"),
    (0, "originals", "purge", "--orphans"),
]


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("form", ["-v", "--json"])
def test_output_names_the_next_step_and_holds_no_secret(database, old, key, form):
    writer, config = old.store(database.url, encryption_key=key).initialize(), odd_rows.configs()["time-1"]
    writer.save(odd_rows.with_timestamp(f"{HOSTILE_ID}2", "private words") | {"metadata": {"a": "private words"}})
    writer.set_config(HOSTILE_ID, config | {"token": "private words"})
    odd_rows.add_not_a_task(database, writer, HOSTILE_ID)
    secrets = ("private words", key.decode(), make_url(database.url).password, "gAAAA", config["url"])

    for code, *command in JOURNEY:
        result = database.cli(*command, form, env={"A2A_DB_ENCRYPTION_KEY": key.decode()})

        assert result.code == code, result.output
        assert [secret for secret in secrets if secret in result.output] == []
        assert result.output.replace("\n", "").replace("\t", "").isprintable()
        if form == "--json":
            assert result.json["next_step"]
            assert code != 4 or result.json["tables"]["tasks"]["problems"]["not-a2a-data"]["ids"] == [HOSTILE_ID]
        else:
            assert result.stdout.splitlines()[-1].startswith("Next:")
            assert code != 4 or ascii(HOSTILE_ID)[1:-1] in result.stdout


@pytest.mark.engines("sqlite")
def test_show_prints_content_and_a_refusal_is_json_too(database, old):
    task = odd_rows.with_timestamp("t", "\x1b[2J") | {"history": samples.task()["history"]}
    old.store(database.url).initialize().save(task)
    database.cli().check()
    refused = database.cli("contract", "--quiet-period", 0, "--json")
    assert (refused.code, refused.json["findings"][0]["code"]) == (3, "not-confirmed")
    database.cli("migrate").check()

    assert task["history"][0]["messageId"] in database.cli("originals", "show", "t").stdout
    [shown] = database.cli("originals", "show", "t", "--json").json
    assert json.loads(shown["content"]["history"]) == task["history"]


def test_demo_goes_there_and_back_with_no_database_of_the_users(tmp_path):
    result = run(sys.executable, "-m", "a2a_db", "demo", cwd=tmp_path, env={"DATABASE_URL": "sqlite:///mine.db"})

    assert result.code == 0, result.output
    assert result.stdout.index("Phase: contracted") < result.stdout.index("0.3 can read every row")
    assert list(tmp_path.iterdir()) == []
