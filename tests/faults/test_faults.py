from tests.faults import stage
from tests.faults.journey import Journeys


def test_one_fault_of_each_kind_changes_nothing(server, old, stock):
    kinds = stage.kinds(server)
    journeys = Journeys(server, old, stock, seed=1)

    journeys.run(faults=len(kinds))

    assert {kind for _, kind in journeys.landed} == set(kinds)
