"""python -m tests.faults --faults 50 --engine postgresql --seed 1"""

import logging
from collections import Counter

import click

from tests.faults.journey import ORDINARY_ROWS, Journeys
from tests.support import sdk
from tests.support.driver import Driver
from tests.support.servers import ENGINES, SERVERS
from tests.support.servers.galera import galera

CHOICES = (*ENGINES, "galera")


@click.command(context_settings={"show_default": True})
@click.option("--faults", default=50, type=click.IntRange(1), help="How many must land on each engine.")
@click.option("--engine", "engines", multiple=True, default=CHOICES, type=click.Choice(CHOICES), help="Repeatable.")
@click.option("--seed", default=1, help="Fixes the faults and their points, but not how processes interleave.")
@click.option("--rows", default=ORDINARY_ROWS, type=click.IntRange(20), help="Above 3000, commands use two workers.")
def main(faults, engines, seed, rows):
    """Take a database to 1.0 and back under live traffic, again and again, until enough faults have landed."""
    # The live clients' pools log a traceback for each connection that is cut.
    logging.disable()
    with Driver(sdk.OLD) as old, Driver(sdk.STOCK) as stock:
        for engine in engines:
            with galera() if engine == "galera" else SERVERS[engine]() as started:
                server, other_node = started if engine == "galera" else (started, None)
                journeys = Journeys(server, old, stock, seed, rows, other_node=other_node)
                journeys.run(faults)
            print(f"{engine}: {journeys.landed.total()} faults landed, and every check held.")
            _show("by step", Counter(step for step, _ in journeys.landed.elements()))
            _show("by kind", Counter(kind for _, kind in journeys.landed.elements()))
            seen = journeys.witness
            print(
                f"  live requests: {seen.checked}, of which {seen.conflicts} failed; worst wait {seen.worst_wait:.2f} s"
            )
            print(f"  in faults of the server's: {seen.excused_requests}, of which {seen.excused_failures} failed")
            print(f"  slowest takeover, to the second run's end: {max(seen.takeovers, default=0):.1f} s", flush=True)


def _show(title, counts):
    print(f"  {title}: " + ", ".join(f"{name} {count}" for name, count in sorted(counts.items())), flush=True)


main()
