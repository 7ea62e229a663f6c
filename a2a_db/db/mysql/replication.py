"""The replicas of MySQL and MariaDB, and Aurora's readers, which share its storage and read no binary log."""

import math

from sqlalchemy.exc import DBAPIError

from a2a_db.db.replication import LogPosition, Primary, Replica, Replication
from a2a_db.db.session import Session
from a2a_db.db.trouble import Trouble
from a2a_db.errors import A2ADBError, UsageError

_AURORA_READERS = """
SELECT server_id, COALESCE(replica_lag_in_milliseconds, 0) / 1000 FROM information_schema.replica_host_status
WHERE session_id <> 'MASTER_SESSION_ID' AND last_update_timestamp > NOW() - INTERVAL 5 MINUTE
"""


class MySQLReplication(Replication):
    async def primary(self, session: Session) -> Primary:
        # MySQL 8.2 renamed the statement, and 8.4 dropped the old name.
        renamed = session.backend.name == "mysql" and (session.connection.dialect.server_version_info or ()) >= (8, 2)
        try:
            log = await session.raw("SHOW BINARY LOG STATUS" if renamed else "SHOW MASTER STATUS")
        except DBAPIError as error:
            if session.backend.trouble(error) is not Trouble.DENIED:
                raise
            return Primary()
        position = _position(log[0].File, log[0].Position) if log else None
        return Primary(position, await session.value("SELECT @@server_id"))

    async def replicas(self, session: Session) -> list[Replica]:
        if not await _is_aurora(session):
            raise UsageError("Only a replica knows its lag on this engine. Name each one with --replica-url.")
        return [Replica(name, reported_lag=float(lag)) for name, lag in await session.raw(_AURORA_READERS)]

    async def as_replica(self, session: Session, name: str, primary: Primary) -> list[Replica]:
        mariadb = session.backend.name == "mariadb"
        try:
            # Without ALL, MariaDB leaves out the connections that have a name.
            rows = await session.raw("SHOW ALL REPLICAS STATUS" if mariadb else "SHOW REPLICA STATUS")
        except DBAPIError as error:
            if session.backend.trouble(error) is not Trouble.DENIED:
                raise
            privilege = "REPLICA MONITOR" if mariadb else "REPLICATION CLIENT"
            raise A2ADBError(f"This role may not see the lag of {name}. Grant it {privilege} there.") from None
        if not rows and await _is_aurora(session):
            return await self.replicas(session)
        channels = [{key.replace("Master", "Source"): value for key, value in row._asdict().items()} for row in rows]
        direct = [channel for channel in channels if channel["Source_Server_Id"] == primary.server_id]
        return [
            Replica(
                name,
                _position(channel["Relay_Source_Log_File"], channel["Exec_Source_Log_Pos"]) if direct else None,
                math.inf if (lag := channel["Seconds_Behind_Source"]) is None else float(lag),
            )
            for channel in direct or channels
        ]


def _position(file: str, offset: int) -> LogPosition:
    return int(file.rpartition(".")[2] or 0), offset


async def _is_aurora(session: Session) -> bool:
    return bool(await session.raw("SHOW VARIABLES LIKE 'aurora_version'"))


REPLICATION = MySQLReplication()
