import json
from datetime import datetime

import pytest
from cryptography.fernet import Fernet

from a2a_db import api
from tests.journey import odd_rows
from tests.journey.steps import PUSH, check, column, contract, everything, expanded, findings, migrate, rollback
from tests.support import samples


@pytest.mark.engines("sqlite", "postgresql", "mariadb")
@pytest.mark.parametrize(("keys", "words"), [([], "no key"), ([Fernet.generate_key()], "none"), (["x"], "Fernet")])
async def test_a_missing_or_wrong_key_is_found_before_the_first_write(database, target, old, key, keys, words):
    [id] = await expanded(database, old, 1)
    old.store(database.url, encryption_key=key).set_config(id, samples.push_config())
    before = everything(database)

    for command in (migrate, contract, rollback):
        with pytest.raises(api.A2ADBError, match=words):
            await command(target, encryption_keys=keys)
    assert "--encryption-key-file" in findings(await check(target))["encryption-key"].remedy
    assert everything(database) == before


@pytest.mark.engines("postgresql")
async def test_each_config_keeps_its_own_key(database, old, stock, tmp_path):
    keys = {name: Fernet.generate_key() for name in ("first", "second", "lost")} | {"plain": None}
    for name, key in keys.items():
        old.store(database.url, encryption_key=key).initialize().set_config(name, samples.push_config(id="c"))
        (tmp_path / name).write_bytes((key or b"") + b"\n")
    await api.expand(api.Target(database.url), legacy_owner="alice")
    files = ("--encryption-key-file", tmp_path / "first", "--encryption-key-file", tmp_path / "second")

    result = database.cli("contract", "--yes", "--quiet-period", 0, "--quarantine", "--json", *files)

    assert result.code == 4
    assert result.json["tables"][PUSH]["problems"] == {"undecryptable": {"count": 1, "ids": ["lost/c"]}}
    for name, key in keys.items():
        [config] = stock.store(database.url, encryption_key=key, user="alice").get_configs(name)
        assert config["token"] == samples.push_config()["token"]


@pytest.mark.engines("sqlite")
async def test_times_with_no_zone_are_read_in_the_assumed_one(database, target, old):
    written = {"summer": "2025-07-02 18:43:53", "winter": "2025-01-02T18:43:53", "zoned": "2025-07-02T18:43:53Z"}
    writer = old.store(database.url).initialize()
    writer.save_many(odd_rows.with_timestamp(id, timestamp) for id, timestamp in written.items())
    await api.expand(target, legacy_owner="alice")

    result = database.cli("migrate", "--assume-timezone", "Europe/Berlin", "--json").check()

    assert result.json["tables"]["tasks"]["notes"]["timestamp-without-zone"]["count"] == 2
    for id, hour in {"summer": 16, "winter": 17, "zoned": 18}.items():
        assert datetime.fromisoformat(column(database, id, "last_updated")).hour == hour
        assert f"T{hour}:43:53" in json.loads(column(database, id, "status"))["timestamp"]
    await rollback(target)
    assert {id: writer.get(id)["status"]["timestamp"] for id in written} == written
