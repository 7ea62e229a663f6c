"""python -m tests.matrix --engine postgresql --mixtures 10"""

import logging
import sys
from collections import Counter

import click

from a2a_db.phases import writers
from tests.matrix import cases, journey
from tests.support import sdk
from tests.support.driver import Driver
from tests.support.servers import ENGINES, SERVERS


@click.command(context_settings={"show_default": True})
@click.option("--engine", "engines", multiple=True, default=ENGINES, type=click.Choice(ENGINES), help="Repeatable.")
@click.option("--mixtures", default=10, help="Cases with a setting, a role and a table together, on each engine.")
@click.option("--seed", default=1, help="Picks the mixtures.")
@click.option("--only", multiple=True, metavar="TEXT", help="Run just the cases with this in their title. Repeatable.")
def main(engines, mixtures, seed, only):
    """Take a database to 1.0 and back with each setting, role, pooler and kind of table, and with mixtures of them."""
    logging.disable()
    # No rolling store runs here, so there is none to wait for.
    writers.SWITCH_TIME = 0
    verdicts = Counter()
    with Driver(sdk.OLD) as old, Driver(sdk.STOCK) as stock:
        for engine in engines:
            with SERVERS[engine]() as shared:
                for case in (*cases.singles(engine), *cases.mixtures(engine, mixtures, seed)):
                    if not only or any(text in cases.title(case) for text in only):
                        verdict, detail = _run(case, shared, old, stock)
                        verdicts[verdict] += 1
                        print(f"{verdict:8}{engine}: {cases.title(case)}{detail}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
    sys.exit(1 if verdicts["FAILED"] else 0)


def _run(case, shared, old, stock):
    try:
        with journey.server_for(case, shared) as server:
            refusal = journey.travel(case, server, old, stock)
    except Exception as error:
        return "FAILED", f"\n\t{type(error).__name__}: {str(error)[:600]}"
    return ("refused", f"\n\t{refusal.splitlines()[0]}") if refusal else ("right", "")


main()
