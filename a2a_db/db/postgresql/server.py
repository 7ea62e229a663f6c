"""PostgreSQL: the server, the role, and what depends on a table."""

from collections.abc import Sequence

from a2a_db.db.postgresql.catalog import TABLE
from a2a_db.db.postgresql.session import PostgreSQLSession
from a2a_db.db.server import Need, Server
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo

# Without a slot, nobody subscribes.
_SUBSCRIBED = "EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database())"
_PRIVILEGES = {"SELECT": Need.READ, "UPDATE": Need.UPDATE} | dict.fromkeys(("INSERT", "DELETE"), Need.INSERT_AND_DELETE)

# A normal dependency stops a DROP, unless the same object also goes with what is dropped. A view shows as its rule.
_DEPENDENTS = f"""
WITH on_it AS (
    SELECT classid, objid, objsubid, deptype FROM pg_depend
    WHERE refclassid = CAST('pg_class' AS regclass) AND refobjid = {TABLE} AND (:whole OR refobjsubid IN (
        SELECT attnum FROM pg_attribute WHERE attrelid = refobjid AND attname = ANY (CAST(:columns AS text[]))))
)
SELECT DISTINCT coalesce(pg_describe_object(CAST('pg_class' AS regclass), r.ev_class, 0),
    pg_describe_object(classid, objid, objsubid))
FROM on_it LEFT JOIN pg_rewrite r ON classid = CAST('pg_rewrite' AS regclass) AND r.oid = objid AND rulename = '_RETURN'
LEFT JOIN pg_trigger t ON classid = CAST('pg_trigger' AS regclass) AND t.oid = objid
WHERE deptype = 'n' AND NOT starts_with(coalesce(tgname, ''), 'a2a_db_')
    AND (classid, objid) NOT IN (SELECT classid, objid FROM on_it WHERE deptype IN ('a', 'i'))
ORDER BY 1
"""


class PostgreSQLServer(Server):
    async def read_only(self, session: Session) -> str | None:
        [(standby, setting)] = await session.raw(
            "SELECT pg_is_in_recovery(), current_setting('default_transaction_read_only') = 'on'"
        )
        return "it is a standby" if standby else "default_transaction_read_only is on" if setting else None

    async def dependents(self, session: Session, table: TableInfo, columns: Sequence[str] | None) -> list[str]:
        rows = await session.rows(
            _DEPENDENTS, schema=table.schema, name=table.name, whole=columns is None, columns=list(columns or ())
        )
        return [name for (name,) in rows]

    async def missing_privileges(self, session: Session, table: TableInfo, need: Need) -> list[str]:
        [(role, schema, owner, may_use, may_create, lacking)] = await session.rows(
            f"""
            SELECT quote_ident(current_user), quote_ident(n.nspname), CAST(CAST(c.relowner AS regrole) AS text),
                has_schema_privilege(n.oid, 'USAGE'), has_schema_privilege(n.oid, 'CREATE'),
                ARRAY(SELECT p FROM unnest(CAST(:wanted AS text[])) p WHERE NOT has_table_privilege(c.oid, p))
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = {TABLE}
            """,
            schema=table.schema,
            name=table.name,
            wanted=[name for name, use in _PRIVILEGES.items() if use in need],
        )
        missing = []
        if need & (Need.ALTER | Need.DROP) and "owned" not in table.traits:
            missing.append(f"GRANT {owner} TO {role}")
        elif lacking:
            missing.append(f"GRANT {', '.join(lacking)} ON {session.backend.qualified(table)} TO {role}")
        if not may_use or (Need.CREATE in need and not may_create):
            missing.append(f"GRANT USAGE, CREATE ON SCHEMA {schema} TO {role}")
        return missing

    async def publications(self, session: Session, table: TableInfo) -> list[str]:
        # A publication with a list of columns, since release 15, keeps to it.
        rows = await session.rows(
            f"""
            SELECT DISTINCT p.pubname FROM pg_publication p JOIN pg_publication_tables t USING (pubname)
            JOIN pg_namespace n ON n.nspname = t.schemaname
            JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = t.tablename
            LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
            WHERE coalesce(pg_partition_root(c.oid), c.oid) = {TABLE} AND to_jsonb(r) ->> 'prattrs' IS NULL
              AND {_SUBSCRIBED}
            ORDER BY 1
            """,
            schema=table.schema,
            name=table.name,
        )
        return [name for (name,) in rows]

    async def publications_of_all(self, session: Session, schema: str | None) -> list[str]:
        # By its identity, so that this runs on releases that have no catalog of published schemas.
        of_schema = (
            "SELECT (pg_identify_object_as_address(classid, objid, 0)).object_args[1] FROM pg_depend"
            " WHERE classid = to_regclass('pg_catalog.pg_publication_namespace')"
            " AND refclassid = CAST('pg_namespace' AS regclass)"
            " AND refobjid = (SELECT oid FROM pg_namespace WHERE nspname = :schema)"
        )
        rows = await session.rows(
            f"SELECT pubname FROM pg_publication WHERE {_SUBSCRIBED}"
            f" AND (puballtables OR CAST(pubname AS text) IN ({of_schema})) ORDER BY 1",
            schema=schema,
        )
        return [name for (name,) in rows]

    async def subscriptions(self, session: Session, table: TableInfo) -> list[str]:
        rows = await session.rows(
            "SELECT DISTINCT subname FROM pg_subscription s JOIN pg_subscription_rel ON srsubid = s.oid"
            f" WHERE coalesce(pg_partition_root(srrelid), srrelid) = {TABLE} ORDER BY 1",
            schema=table.schema,
            name=table.name,
        )
        return [name for (name,) in rows]

    async def build_limit(self, session: Session) -> tuple[str, float] | None:
        assert isinstance(session, PostgreSQLSession)
        if not session.pooled:
            return None
        rows = await session.rows(
            "SELECT name, CAST(setting AS integer) FROM pg_settings"
            " WHERE name = ANY (CAST(:names AS text[])) AND setting <> '0' ORDER BY 2",
            names=session.timeouts,
        )
        return (rows[0][0], rows[0][1] / 1000) if rows else None
