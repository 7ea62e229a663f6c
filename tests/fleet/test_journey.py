"""The whole way to 1.0 and back under traffic, with every acknowledged write checked at each end."""

from contextlib import nullcontext

import pytest

from tests.fleet.instances import OLD
from tests.fleet.traffic import Traffic

TABLES = ("tasks", "push_notification_configs")


def labels(database):
    return {row[0] for table in TABLES for row in database.sql(f"SELECT protocol_version FROM {table}")}


def travel(database, fleet, ledger, secrets, step_2, step_3=None):
    """`step_2` and `step_3` are the instances to deploy for those steps."""
    traffic = Traffic(fleet, ledger)

    def run(*command, alters_under_0_3=False):
        # MySQL cannot ask for a table's lock without waiting, so now and then an ALTER deadlocks a 0.3 save.
        # The fault test has that traffic, and can tell that error from others.
        with traffic.paused() if alters_under_0_3 and database.engine_name == "mysql" else nullcontext():
            database.cli(*command, env=secrets).check()
        traffic.advance(10)

    def deploy(*kinds):
        fleet.deploy(*kinds, while_mixed=traffic.advance)

    deploy(OLD)
    with traffic:
        traffic.advance(40)
        run(alters_under_0_3=True)
        run("migrate")
        deploy(*step_2)
        if step_3:
            deploy(*step_3)
        agents = [word for instance in fleet.rotation for word in ("--agent", instance.url)]
        run("contract", "--yes", "--quiet-period", "0.5", *agents)

    assert labels(database) == {"1.0"}
    ledger.verify(fleet.rotation[:1])
    ledger.verify_listings(fleet.rotation[0])

    with traffic:
        if step_3:
            deploy(*step_2)
        run("rollback", "--yes", "--quiet-period", "0.5")
        assert labels(database) == {"0.3"}
        deploy(OLD)
        run("downgrade", "--force", alters_under_0_3=True)

    ledger.verify(fleet.rotation)
    assert fleet.tracebacks() == {}


def test_with_rolling_stores(database, fleet, ledger, secrets):
    # Two instances, which notice a new phase at different moments.
    travel(database, fleet, ledger, secrets, step_2=["rolling", "rolling"])


@pytest.mark.engines("postgresql")
def test_with_the_sdks_stores(database, fleet, ledger, secrets):
    travel(database, fleet, ledger, secrets, step_2=["compat"], step_3=["native"])
