from tests.faults import stage
from tests.faults.journey import Journeys
from tests.schema.helpers import LONGEST_WAIT
from tests.support.servers import SERVERS


def test_one_fault_of_each_kind_changes_nothing(engine_name, old, stock):
    with SERVERS[engine_name]() as server:
        kinds = stage.kinds(server)
        journeys = Journeys(server, old, stock, seed=1, longest_wait=LONGEST_WAIT)

        journeys.run(faults=len(kinds))

    assert {kind for _, kind in journeys.landed} == set(kinds)
