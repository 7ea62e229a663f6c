"""Runs the benchmarks beside the SDK, on throw-away servers with stock settings, and prints Markdown."""

import compileall
import os
import platform

import click

from tests.benchmarks import agent_side, bulk, schema_changes
from tests.benchmarks.measure import print_table
from tests.support import sdk
from tests.support.commands import CHECKOUT
from tests.support.driver import Driver
from tests.support.servers import ENGINES, SERVERS

SECTIONS = ("conversions", "stores", "startup", "expand", "locks", "bulk", "scale", "shapes", "csv")
# The harness offers TLS, which a stock PostgreSQL does not.
SETTINGS = {"postgresql": {"ssl": "off"}}
CACHE = {"postgresql": "shared_buffers", "mysql": "innodb-buffer-pool-size", "mariadb": "innodb-buffer-pool-size"}


def server_for(engine, cache):
    if engine not in CACHE:
        return SERVERS[engine](durable=True)
    size = {CACHE[engine]: f"{cache}MB" if engine == "postgresql" else cache * 2**20} if cache else {}
    return SERVERS[engine](durable=True, settings=SETTINGS.get(engine, {}) | size)


def beside_the_sdk(results):
    for result in results:
        sdk_time, ours = result["sdk"], result["ours"]
        times = {"SDK µs": f"{sdk_time * 1e6:,.0f}", "ours µs": f"{ours * 1e6:,.0f}", "times": f"{sdk_time / ours:.1f}"}
        yield {"case": result["case"], "shape": result["shape"], **times}


@click.command()
@click.option("--engine", "engines", multiple=True, type=click.Choice(ENGINES), default=ENGINES)
@click.option("--only", "sections", multiple=True, type=click.Choice(SECTIONS), default=SECTIONS)
@click.option("--rows", default=500_000, help="Rows for `bulk`.")
@click.option("--scale-rows", default=1_000_000, help="Rows for `expand` and `scale`, and lines for `csv`.")
@click.option("--cache", type=int, metavar="MB", help="The size of the server's cache, in place of the stock 128.")
def main(engines, sections, rows, scale_rows, cache):
    for folder in ("a2a_db", "conversions", "alembic"):
        compileall.compile_dir(CHECKOUT / folder, quiet=1)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, a2a-sdk {sdk.STOCK}")
    if "conversions" in sections:
        print_table("conversions", beside_the_sdk(agent_side.conversions()))
    with Driver(sdk.OLD) as old, Driver(sdk.STOCK) as stock:
        on_a_database = {
            "stores": lambda database: beside_the_sdk(agent_side.stores(database)),
            "startup": lambda database: schema_changes.startup(database, old),
            "expand": lambda database: schema_changes.expand(database, old, scale_rows),
            "locks": lambda database: schema_changes.lock_risk(database.server, old),
            "bulk": lambda database: bulk.every_command(database.server, old, stock, rows),
            "scale": lambda database: bulk.at_scale(database.server, old, scale_rows),
            "shapes": lambda database: bulk.other_shapes(database.server, old),
            "csv": lambda database: bulk.from_csv(database, old, scale_rows),
        }
        for engine in engines if set(sections) & set(on_a_database) else ():
            with server_for(engine, cache) as server:
                for section in (name for name in on_a_database if name in sections):
                    with server.database() as database:
                        print_table(f"{section} on {engine}", on_a_database[section](database))
                        old.close_stores()
                        stock.close_stores()


main()
