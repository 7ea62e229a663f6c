"""The first release's rolling stores, beside today's commands and stores."""

import pytest

from tests.journey.steps import PUSH
from tests.released.scene import GATE, KEY, of_v10


@pytest.mark.engines("postgresql")
def test_they_follow_the_phase_and_share_rows_with_today_s(scene, released, today):
    def exchange(step, label):
        theirs, ours = f"released {step}", f"today {step}"
        released.save(*of_v10(theirs))
        today.save(*of_v10(ours))
        for table, key in (("tasks", "id"), (PUSH, "task_id")):
            written = scene.database.sql(f"SELECT protocol_version FROM {table} WHERE {key} LIKE :id", id=f"% {step}")
            assert written == [(label,)] * 2
        expected.update({id: [of_v10(id)[0], [of_v10(id)[1]]] for id in (theirs, ours)})
        assert released.read(list(expected)) == today.read(list(expected)) == expected

    scene.expand()
    expected = released.read(scene.ids)
    scene.today("expand")
    released.start_rolling_stores(scene.database.url, KEY)
    today.start_rolling_stores(scene.database.url, KEY)

    exchange("expand", "0.3")
    scene.today("contract", "--quarantine", *GATE)
    exchange("contract", "1.0")
    scene.today("rollback", *GATE, codes=(4,))
    exchange("rollback", "0.3")


@pytest.mark.engines("sqlite")
def test_the_documented_functions_share_rows_too(scene, released, today):
    scene.expand()
    expected = released.read(scene.ids)
    for id, program in (("released", released), ("today", today)):
        program.start_stores_with_functions(scene.database.url, KEY)
        program.save(*of_v10(id))
        expected[id] = [of_v10(id)[0], [of_v10(id)[1]]]

    assert released.read(list(expected)) == today.read(list(expected)) == expected
