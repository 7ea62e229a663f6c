"""Today's code finishes and undoes whatever the first release left."""

import pytest

from tests.journey.steps import PUSH, everything
from tests.released.scene import GATE, Scene
from tests.support import samples
from tests.support.driver import SdkError

both_ways = pytest.mark.parametrize("ending", [Scene.finish, Scene.undo], ids=["finish", "undo"])


def contract(scene):
    scene.released("migrate", codes=(4,))
    scene.released("owners", "assign", "--all", "alice")
    scene.released("contract", "--quarantine", *GATE)


def clean_up(scene):
    refusal = scene.today("cleanup", "--yes", codes=(3,))
    assert "saved-originals" in [finding["code"] for finding in refusal["findings"]]
    scene.today("originals", "purge", "--all", "--force")
    scene.database.sql(f"DELETE FROM {PUSH}")
    scene.today("cleanup", "--yes")
    assert [name for name in everything(scene.database) if name.startswith("a2a_db")] == []
    assert not scene.today("status")["guarded"]


def test_a_contracted_database_goes_back_and_on_to_the_end(scene):
    scene.expand()
    contract(scene)
    scene.look("contracted")

    scene.undo()
    scene.finish()
    clean_up(scene)


@pytest.mark.engines("postgresql")
def test_cleanup_removes_what_the_release_itself_added(scene):
    scene.expand()
    contract(scene)

    clean_up(scene)

    assert scene.database.sql("SELECT proname FROM pg_proc WHERE proname LIKE 'a2a_db%'") == []


@both_ways
@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("phase", ["expanded", "compat", "contracted"])
def test_a_phase(scene, phase, ending):
    scene.expand()
    if phase == "compat":
        scene.released("migrate", codes=(4,))
        scene.released("owners", "assign", "--from-metadata", "user")
    elif phase == "contracted":
        contract(scene)
    scene.look(phase)

    ending(scene)


@both_ways
@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("words", "done", "phase"),
    [
        (("migrate",), "protocol_version = '0.3'", "expanded"),
        (("owners", "assign", "--all", "alice"), "owner = 'alice'", "expanded"),
        (("contract", "--quarantine", *GATE), "protocol_version = '1.0'", "contracting"),
        (("rollback", *GATE), "protocol_version = '0.3'", "rolling-back"),
    ],
    ids=["migrate", "assign", "contract", "rollback"],
)
def test_a_killed_run(scene, words, done, phase, ending):
    def progress():
        return scene.database.sql(f"SELECT COUNT(*) FROM tasks WHERE {done} AND id <> 'new'")[0][0]

    scene.expand(more_rows=20)
    if words == ("migrate",):
        scene.released("owners", "assign", "--all", "alice")
    if phase == "rolling-back":
        contract(scene)
    scene.kill_during(*words, when=progress)
    assert 0 < progress() < 20
    scene.look(phase)

    if phase == "expanded":
        scene.today(*words, codes=(0, 4))
        assert progress() >= 20
    ending(scene)
    assert scene.today("status")["unfinished"] == []


@pytest.mark.engines("sqlite", "postgresql")
def test_contract_brings_the_guard_of_the_release_up_to_date(scene, old):
    def codes():
        return [finding["code"] for finding in scene.today("status")["findings"]]

    scene.expand()
    contract(scene)
    assert "guard-outdated" in codes()

    assert len(scene.today("contract", *GATE)["schema_changes"]) == 1

    assert "guard-outdated" not in codes()
    assert scene.today("contract", *GATE)["schema_changes"] == []
    with pytest.raises(SdkError, match="a2a-db"):
        old.store(scene.database.url).set_config("plain", samples.push_config(1, token="changed"))
