"""PostgreSQL: what is attached to a table or its partitions."""

from a2a_db.db.attachments import CHECK, GENERATED, RULE, Attachments, Definition, Trigger
from a2a_db.db.postgresql.catalog import FAMILY
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo

# In tgtype, 1 stands for FOR EACH ROW, 2 for BEFORE and 16 for UPDATE.
_TRIGGERS = f"""{FAMILY}
SELECT DISTINCT ON (tgname) tgname, pg_get_triggerdef(t.oid) || ';' || prosrc, tgtype & 3 = 3,
    (SELECT json_agg(attname) FROM pg_attribute WHERE attrelid = tgrelid AND attnum = ANY (tgattr))
FROM pg_trigger t JOIN family ON family.oid = tgrelid JOIN pg_proc p ON p.oid = tgfoid
WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgtype & 16 > 0 AND NOT starts_with(tgname, 'a2a_db_')
ORDER BY tgname, tgrelid
"""
_DEFINITIONS = f"""{FAMILY}, readers AS (
    SELECT oid FROM family
    UNION SELECT ev_class FROM readers JOIN pg_depend ON refobjid = readers.oid AND classid = to_regclass('pg_rewrite')
    JOIN pg_rewrite r ON r.oid = objid AND ev_type = '1'
)
SELECT 'view', CAST(CAST(oid AS regclass) AS text), pg_get_viewdef(oid)
FROM readers JOIN pg_class USING (oid) WHERE relkind IN ('v', 'm')
UNION SELECT '{GENERATED}', attname, pg_get_expr(adbin, adrelid)
FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE attrelid = to_regclass(:table) AND attgenerated <> ''
UNION SELECT 'index', relname, pg_get_indexdef(indexrelid)
FROM pg_index JOIN family ON family.oid = indrelid JOIN pg_class c ON c.oid = indexrelid WHERE NOT relispartition
UNION SELECT '{CHECK}', conname, pg_get_constraintdef(c.oid)
FROM pg_constraint c JOIN family ON family.oid = conrelid WHERE contype = 'c' AND conislocal
UNION SELECT '{RULE}', rulename, pg_get_ruledef(oid)
FROM pg_rewrite WHERE ev_class = to_regclass(:table) AND ev_type = '2' AND ev_enabled IN ('O', 'A')
ORDER BY 1, 2
"""


async def attachments(session: Session, table: TableInfo) -> Attachments:
    name = session.backend.qualified(table)
    definitions = [Definition(*row) for row in await session.rows(_DEFINITIONS, table=name)]
    return Attachments(
        {found.name for found in definitions if found.kind == GENERATED},
        [
            Trigger(trigger, text, before_row, tuple(columns or ()))
            for trigger, text, before_row, columns in await session.rows(_TRIGGERS, table=name)
        ],
        definitions=definitions,
    )
