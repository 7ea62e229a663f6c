"""PostgreSQL's standbys, and Aurora's readers, which share its storage and stream no log."""

from a2a_db.db.replication import Primary, Replica, Replication
from a2a_db.db.session import Session
from a2a_db.errors import A2ADBError

_AURORA_READERS = """
SELECT server_id, coalesce(replica_lag_in_msec, 0) / 1000.0 FROM aurora_replica_status()
WHERE session_id <> 'MASTER_SESSION_ID' AND coalesce(last_update_timestamp > now() - interval '5 minutes', true)
"""


class PostgreSQLReplication(Replication):
    async def primary(self, session: Session) -> Primary:
        if await _is_aurora(session):
            return Primary()
        return Primary((int(await session.value("SELECT pg_current_wal_flush_lsn() - '0/0'")),))

    async def replicas(self, session: Session) -> list[Replica]:
        if await _is_aurora(session):
            return [Replica(name, reported_lag=float(lag)) for name, lag in await session.rows(_AURORA_READERS)]
        rows = await session.rows(
            "SELECT concat_ws(' at ', application_name, host(client_addr)) AS name, state,"
            " replay_lsn - '0/0' AS replayed FROM pg_stat_replication"
        )
        if any(row.state is None for row in rows):
            raise A2ADBError("This role may not see replica lag. Grant it pg_monitor, or give --replica-url.")
        # A backup, or an archiver such as pg_receivewal, replays nothing.
        return [Replica(row.name, (int(row.replayed),)) for row in rows if row.replayed is not None]

    async def as_replica(self, session: Session, name: str, primary: Primary) -> list[Replica]:
        if not await session.value("SELECT pg_is_in_recovery()"):
            return []
        if await _is_aurora(session):
            return await self.replicas(session)
        return [Replica(name, (int(await session.value("SELECT pg_last_wal_replay_lsn() - '0/0'")),))]


async def _is_aurora(session: Session) -> bool:
    return bool(await session.value("SELECT to_regproc('aurora_replica_status') IS NOT NULL"))


REPLICATION = PostgreSQLReplication()
