"""PostgreSQL: what the system catalogs say."""

from collections.abc import Sequence
from typing import Any

from a2a_db.db.catalog import GUARD, TELLTALE_COLUMNS, UPDATE_GUARD, Catalog, text_constant
from a2a_db.db.session import Session
from a2a_db.db.table_info import ColumnInfo, IndexInfo, TableInfo
from a2a_db.errors import A2ADBError

# reltuples is unset until a table is analysed, and the live count is lost in a crash; either may serve.
_TABLES = f"""
WITH RECURSIVE found AS (
    SELECT c.oid, CAST(NULL AS oid) AS parent
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND NOT c.relispartition
      AND n.nspname = coalesce(CAST(:schema AS text), n.nspname)
      AND (c.relname = ANY (CAST(:names AS text[])) OR c.oid IN (
          SELECT attrelid FROM pg_attribute WHERE attname IN {TELLTALE_COLUMNS}))
    UNION ALL
    SELECT i.inhrelid, i.inhparent FROM pg_inherits i JOIN found ON i.inhparent = found.oid
    JOIN pg_class child ON child.oid = i.inhrelid AND child.relispartition
)
SELECT c.oid, found.parent, n.nspname, c.relname, c.relkind = 'p', pg_table_is_visible(c.oid),
    pg_has_role(c.relowner, 'USAGE'),
    ARRAY(SELECT CAST(tgname AS text) FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled <> 'D'),
    CASE WHEN c.relkind = 'p' THEN 0 ELSE greatest(pg_stat_get_live_tuples(c.oid), c.reltuples, 0) END,
    (SELECT json_agg(json_build_array(attname, format_type(atttypid, NULL), pg_get_expr(adbin, adrelid),
            collisdeterministic IS FALSE) ORDER BY attnum)
        FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
        LEFT JOIN pg_collation co ON co.oid = attcollation
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
    (SELECT json_agg(json_build_array(x.relname, indisvalid, x.relispartition, ARRAY(
            SELECT attname FROM unnest(indkey) WITH ORDINALITY k(number, place)
            JOIN pg_attribute ON attrelid = c.oid AND attnum = number ORDER BY place)))
        FROM pg_index JOIN pg_class x ON x.oid = indexrelid WHERE indrelid = c.oid AND indpred IS NULL),
    (SELECT json_agg(json_build_array(coalesce(quote_ident(rolname), 'PUBLIC'), privilege_type))
        FROM aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) LEFT JOIN pg_roles r ON r.oid = grantee
        WHERE rolname IS DISTINCT FROM current_user AND rolsuper IS NOT TRUE),
    (SELECT quote_ident(rolname) FROM pg_roles r
        WHERE r.oid = c.relowner AND NOT rolsuper AND has_schema_privilege(r.oid, n.oid, 'CREATE')
        AND pg_has_role(r.oid, CASE WHEN CAST(current_setting('server_version_num') AS integer) < 160000
            THEN 'MEMBER' ELSE 'SET' END))
FROM found JOIN pg_class c ON c.oid = found.oid JOIN pg_namespace n ON n.oid = c.relnamespace
ORDER BY n.nspname, c.relname
"""
# The oid of a table. Unlike to_regclass, it needs no right on the schema.
TABLE = (
    "(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " WHERE n.nspname = :schema AND c.relname = :name)"
)
# The start of a query about a table and all its partitions.
FAMILY = """WITH RECURSIVE family AS (
    SELECT CAST(to_regclass(:table) AS oid) AS oid
    UNION ALL SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
)"""


class PostgreSQLCatalog(Catalog):
    longest_name = 63
    monitor_privilege = "pg_monitor"

    async def tables(
        self, session: Session, schema: str | None, names: Sequence[str]
    ) -> tuple[str | None, dict[str, TableInfo], list[TableInfo]]:
        rows = await session.rows(_TABLES, schema=schema, names=list(names))
        infos = {row[0]: _table_info(row) for row in rows}
        named, others = {}, []
        for oid, parent, _, name, _, visible, *_ in rows:
            if parent is not None:
                siblings = infos[parent].partitions
                assert siblings is not None
                siblings.append(infos[oid])
            elif name in names and (schema or visible):
                named[name] = infos[oid]
            else:
                others.append(infos[oid])
        taken = await session.rows(
            "SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace"
            " WHERE strpos(relname, 'owner') > 0"
        )
        for info in named.values():
            info.taken_names = {name for home, name in taken if home == info.schema}
            info.estimated_rows = _total_rows(info)
        if names[0] in named:
            return named[names[0]].schema, named, others
        home = await session.value(
            "SELECT nspname FROM pg_namespace WHERE nspname = coalesce(CAST(:schema AS text), current_schema())",
            schema=schema,
        )
        if home is None:
            missing = f"The schema {schema!r} does not exist" if schema else "The search_path names no schema"
            raise A2ADBError(f"{missing}. Name the agent's schema with --schema.")
        return home, named, others

    async def long_transactions(self, session: Session, table: TableInfo, seconds: float) -> list[str] | None:
        # A role without pg_read_all_stats sees no start time for other roles' sessions, but sees their locks.
        rows = await session.rows(
            f"""
            SELECT DISTINCT a.pid, a.usename, a.state, extract(epoch FROM clock_timestamp() - a.xact_start)
            FROM pg_stat_activity a LEFT JOIN pg_locks l ON l.pid = a.pid AND l.granted AND l.relation = {TABLE}
            WHERE a.datname = current_database() AND a.pid <> pg_backend_pid()
              AND a.backend_type IS DISTINCT FROM 'autovacuum worker'
              AND (l.pid IS NOT NULL OR a.backend_xmin IS NOT NULL)
            ORDER BY 4 DESC NULLS LAST
            """,
            schema=table.schema,
            name=table.name,
        )
        seen = [
            f"pid {pid} of {user} ({state}, {age:.0f} s)" for pid, user, state, age in rows if (age or 0) >= seconds
        ]
        unseen = [f"pid {pid} of {user} (age not visible)" for pid, user, _, age in rows if age is None]
        return seen or (unseen if seconds <= 1 else None if unseen else [])

    async def row_security_remedy(self, session: Session, table: TableInfo) -> str | None:
        role = await session.value(
            f"SELECT quote_ident(current_user) WHERE row_security_active({TABLE})",
            schema=table.schema,
            name=table.name,
        )
        return f"ALTER ROLE {role} BYPASSRLS" if role else None

    async def sample_keys(self, session: Session, table: TableInfo, key: str, rows: int) -> list[Any]:
        percent = min(100.0, 100.0 * rows / max(table.estimated_rows, 1))
        sample = f"SELECT {session.quote(key)} FROM {session.quote(table)} TABLESAMPLE SYSTEM ({percent:f})"
        return [row[0] for row in await session.rows(f"{sample} LIMIT {rows * 2}")]


def _table_info(row: Sequence[Any]) -> TableInfo:
    _, _, schema, name, partitioned, _, owned, triggers, estimate, columns, indexes, grants, owner = row
    guarded = GUARD in triggers
    info = TableInfo(
        schema, name, guarded=guarded, owner=owner, estimated_rows=int(estimate), partitions=[] if partitioned else None
    )
    for column, type_name, default, loose in columns or ():
        # The quotes come with quote_all_identifiers.
        type_name = type_name.replace('"', "")
        info.columns[column] = ColumnInfo(type_name, text_constant(default), None, loose or type_name == "citext")
    for index, valid, attached, key in indexes or ():
        info.indexes.append(IndexInfo(index, tuple(key), valid, attached))
    for role, privilege in grants or ():
        info.grants.setdefault(role, set()).add(privilege)
    if owned:
        info.traits.add("owned")
    info.guard_outdated = guarded and "config_data" in info.columns and UPDATE_GUARD not in triggers
    return info


def _total_rows(table: TableInfo) -> int:
    return table.estimated_rows + sum(map(_total_rows, table.partitions or ()))
