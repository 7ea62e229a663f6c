"""Looking at a schema through SQLAlchemy's reflection, which shares no code with the product's own look."""

import asyncio
import warnings

import pytest
from sqlalchemy import NullPool, event, inspect
from sqlalchemy.ext.asyncio import create_async_engine

from a2a_db import api
from a2a_db.db.session import LONG_LEASE

FIRST, SECOND = "6419d2d130f6", "38ce57e08137"
PUSH = "push_notification_configs"
MYSQLS = ("mysql", "mariadb")
SERVERS = ("postgresql", *MYSQLS)
# The promise is 2 s, which `python -m tests.faults` holds a quiet machine to. This still tells the short lease from
# the long one on a busy machine.
LONGEST_WAIT = LONG_LEASE - 0.5
CHANGING = ("CREATE", "ALTER", "DROP", "INSERT", "UPDATE", "DELETE", "GRANT")


def target(database, tasks="tasks", push=PUSH, schema=None, **options):
    return api.Target(database.url, api.Tables(tasks, push, schema), **options)


async def describe(database, schema=None):
    """Each table's columns as (type, nullable, default), its key and its indexes."""

    def table(inspector, name):
        return {
            "columns": {
                column["name"]: (column["type"].compile(inspector.dialect), column["nullable"], column["default"])
                for column in inspector.get_columns(name, schema)
            },
            "key": inspector.get_pk_constraint(name, schema)["constrained_columns"],
            "indexes": {index["name"]: index["column_names"] for index in inspector.get_indexes(name, schema)},
        }

    def tables(connection):
        inspector = inspect(connection)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return {name: table(inspector, name) for name in inspector.get_table_names(schema)}

    async with create_async_engine(database.url, poolclass=NullPool).connect() as connection:
        return await connection.run_sync(tables)


async def without_stamp(database):
    """Like the SDK's tool, a downgrade leaves the version table, empty."""
    return {name: table for name, table in (await describe(database)).items() if name != "a2a_alembic_version"}


def stamps(database):
    return sorted(stamp for (stamp,) in database.sql("SELECT version_num FROM a2a_alembic_version"))


def owners(database, table="tasks"):
    return {owner for (owner,) in database.sql(f"SELECT owner FROM {table}")}


def on_statement(engine, callback):
    event.listen(engine.sync_engine, "before_cursor_execute", lambda _, __, statement, *___: callback(statement))
    return engine


async def until(condition, running):
    """Waits for a state that the task `running` should bring about before it ends."""
    while not condition():
        assert not running.done(), running.result()
        await asyncio.sleep(0.05)


async def assert_complete(place):
    found = await api.current(place)
    assert (found.ready, found.missing, found.revisions) == (True, [], [found.head])
    assert (await api.expand(place)).changes == []


async def journey(place):
    """To 1.0 and back. Yields after each step, with its name."""
    batch, gate = api.BatchOptions(workers=1), api.GateOptions(quiet_period=0, yes=True)
    await api.expand(place)
    yield "expand"
    await api.migrate(place, batch)
    yield "migrate"
    await api.contract(place, batch, gate)
    yield "contract"
    await api.rollback(place, batch, gate)
    yield "rollback"
    await api.downgrade(place, force=True)
    yield "downgrade"


async def assert_refused(place, command, code, **arguments):
    """`check` has the blocker, and the command stops at the same one. Returns it."""
    checked = await api.check(place, command.__name__, gate=api.GateOptions(quiet_period=0))
    found = [finding for finding in checked.findings if finding.code == code]
    assert found and not checked.safe, checked.findings
    with pytest.raises(api.NotSafeError, match="Nothing was changed") as raised:
        await command(place, **arguments)
    assert all(finding in raised.value.findings for finding in found)
    return found[0]
