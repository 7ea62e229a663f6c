"""Checks of what writing a batch would do to live saves and to replicas."""

from collections.abc import AsyncIterator

from a2a_db.batch import replicas
from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.checks.user_tables import ROW_COMMANDS
from a2a_db.db import bulk
from a2a_db.db.writes import Hazard

_FINDINGS = {
    Hazard.TABLE_NEVER_FREE: (
        "With innodb_snapshot_isolation=ON a save fails if its row is written meanwhile, so a2a-db writes only while "
        "no transaction has the table open. It found no such moment.",
        "Run at a quieter time, or run SET GLOBAL innodb_snapshot_isolation = OFF and restart the agents.",
    ),
    Hazard.TABLE_LOCK_UNSAFE: (
        "With innodb_snapshot_isolation=ON a save fails if its row is written meanwhile, and Galera has no lock that "
        "would prevent it.",
        "Run SET GLOBAL innodb_snapshot_isolation = OFF on every node and restart the agents.",
    ),
    Hazard.STRICT_ISOLATION: (
        "Transactions here default to a level above READ COMMITTED, so a save fails with a serialization error if its "
        "row is converted at that moment.",
        "Have the agent retry such a save, or give its engine isolation_level='READ COMMITTED'.",
    ),
}


async def isolation(situation: Situation) -> AsyncIterator[Finding]:
    if situation.command not in ROW_COMMANDS or situation.options.dry_run:
        return
    database, layout = situation.database, situation.layout
    writer, tables = await bulk.open_writer(database, {}), [layout.tables[kind] for kind in layout.row_kinds]
    if hazard := await database.attempt(lambda session: writer.hazard(session, tables)):
        level = Level.WARNING if hazard is Hazard.STRICT_ISOLATION else Level.BLOCKER
        yield Finding(level, "snapshot-isolation", *_FINDINGS[hazard])


async def replica_lag(situation: Situation) -> AsyncIterator[Finding]:
    """Find out before the first write whether the lag can be read at all."""
    async with replicas.watching(situation.database, situation.options) as watched:
        if situation.options.max_replica_lag is not None and not (await watched.look())[1]:
            message = "--max-replica-lag was given, but no replica is connected. Log archivers do not count."
            remedy = "Leave the option out, or name the replicas with --replica-url."
            yield Finding(Level.BLOCKER, "no-replica", message, remedy)
