"""Checks of what expand and downgrade would do to the server and to others."""

from collections.abc import AsyncIterator
from functools import partial

from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.counting import counted
from a2a_db.db.registry import ddl_for, server_for
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.names import Command, Kind
from a2a_db.schema import change, plan
from a2a_db.schema.definitions import AT_HEAD

# A cautious guess at how many rows a server indexes in a second, and the seconds that it needs for none.
_INDEXED_PER_SECOND = 200_000
_LEAST_BUILD = 0.05
# The findings that do not stop expand, and that it repeats.
RISKS = ("online-index", "lock-queue", "galera")


def intended(situation: Situation) -> change.Change:
    layout, revisions = situation.layout, situation.revisions or AT_HEAD
    if situation.command is Command.EXPAND:
        return change.of_expand(layout, revisions)
    if situation.command is Command.DOWNGRADE:
        to_base = revisions.columns.get(Kind.TASKS, {}).keys() == AT_HEAD.columns[Kind.TASKS].keys()
        own_tables = plan.forgotten_tables(layout, keep_originals=False) if to_base else []
        return change.of_downgrade(layout, change.unshared(layout, revisions), own_tables)
    if situation.command is Command.CLEANUP:
        return change.Change(dropped=plan.forgotten_tables(layout, keep_originals=False))
    return change.Change()


async def online(situation: Situation) -> AsyncIterator[Finding]:
    server = server_for(situation.database.backend)
    for table in intended(situation).columns_change:
        if obstacle := server.no_online_change(table):
            yield Finding(Level.BLOCKER, "no-online-change", obstacle.cause, obstacle.remedy)


async def lock_queue(situation: Situation) -> AsyncIterator[Finding]:
    database = situation.database
    if intended(situation).columns_change and not await database.attempt(ddl_for(database.backend).spares_saves):
        yield Finding(
            Level.WARNING,
            "lock-queue",
            "This role cannot see who holds a table, so it must wait in line for it, which can fail a save that is in "
            "flight. Nothing else is lost.",
            "Grant it SELECT on performance_schema.metadata_locks, with performance_schema on.",
        )


async def dependents(situation: Situation) -> AsyncIterator[Finding]:
    database, intent = situation.database, intended(situation)
    for table, columns in (*intent.loses_columns, *((table, None) for table in intent.dropped)):
        if found := await database.read(partial(server_for(database.backend).dependents, table=table, columns=columns)):
            what = f"{', '.join(columns)} of {table.name}" if columns else table.name
            message = f"This step drops {what}, on which these depend: {', '.join(found)}."
            yield Finding(Level.BLOCKER, "dependent-objects", message, "Drop them, or rewrite them to do without.")


async def logical_replication(situation: Situation) -> AsyncIterator[Finding]:
    database, layout, intent = situation.database, situation.layout, intended(situation)
    server = server_for(database.backend)
    level = Level.INFO if database.target.replication_ready else Level.BLOCKER
    names = dict[str, None]()
    for table in intent.gains_columns:
        names |= dict.fromkeys(await database.read(partial(server.publications, table=table)))
    makes_tables = situation.makes_own_tables
    if situation.command and (makes_tables or (situation.command is Command.EXPAND and layout.missing())):
        names |= dict.fromkeys(await database.read(partial(server.publications_of_all, schema=layout.schema)))
    if names and (situation.command is Command.EXPAND or not situation.options.dry_run):
        yield Finding(
            level,
            "logical-replication",
            f"The publication {', '.join(names)} would send new columns or tables. Replication halts at a subscriber "
            "that lacks them.",
            "Run `a2a-db` on each subscriber first, then here with --replication-ready.",
        )
    for table, _ in intent.loses_columns:
        if feeds := await database.read(partial(server.subscriptions, table=table)):
            yield Finding(
                level,
                "logical-replication",
                f"{table.name} is fed by the subscription {', '.join(feeds)}, which halts if it is sent a column that "
                "has been dropped here.",
                "Downgrade the publisher first and let this server catch up, then run here with --replication-ready.",
            )


async def index_builds(situation: Situation) -> AsyncIterator[Finding]:
    database, tables = situation.database, intended(situation).gains_index
    if not tables:
        return
    limit = await database.attempt(server_for(database.backend).build_limit)
    galera, at_risk = (await database.attempt(_is_galera)), ddl_for(database.backend).most_rows_under_lock
    for table in tables:
        seconds = _LEAST_BUILD + table.estimated_rows / _INDEXED_PER_SECOND
        about = f"{table.name} (about {counted(table.estimated_rows, 'row')})"
        if limit and limit[1] < 2 * seconds:
            yield Finding(
                Level.BLOCKER,
                "build-timeout",
                f"{limit[0]} is {limit[1]:g} s, which may stop the index build on {about}, and behind a pooler it "
                "cannot be lifted.",
                "For this one step, use a URL that leads to the server itself.",
            )
        elif galera and seconds > 1:
            message = f"Galera would stop writes on every node for the whole index build on {about}."
            yield Finding(Level.BLOCKER, "galera-index", message, _node_by_node(situation, table))
        elif at_risk and table.estimated_rows > at_risk and not galera:
            yield Finding(
                Level.WARNING,
                "online-index",
                f"At the start and at the end of the index build on {about}, MySQL may fail a save that is in flight, "
                "with a deadlock. Nothing else is lost.",
                "Expand when there are few saves.",
            )


async def galera(situation: Situation) -> AsyncIterator[Finding]:
    if await situation.database.attempt(_is_galera) and situation.command:
        yield Finding(
            Level.WARNING,
            "galera",
            "This is a Galera cluster. It fails a transaction with a deadlock if it is open on a table whose schema "
            "changes, or if another node has just changed its row. Nothing else is lost.",
            "Use the node that the agents write to, at a time with few saves.",
        )


async def _is_galera(session: Session) -> bool:
    return session.galera


def _node_by_node(situation: Situation, table: TableInfo) -> str:
    steps = plan.additions(situation.layout, ddl_for(situation.database.backend), AT_HEAD, None)
    *columns, index = (f"{sql};" for step in steps if step.table is table for sql in step.statements)
    first = f"Run once: {' '.join(columns)} Then run" if columns else "Run"
    return (
        f"{first} on each node in turn, while it is out of traffic: SET SESSION wsrep_OSU_method = 'RSU'; {index} "
        "Then run `a2a-db`."
    )
