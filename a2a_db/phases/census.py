"""Counting rows by their label and owner, quickly at any size. It never reads their content."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from sqlalchemy import null, select

from a2a_db.batch import scans
from a2a_db.checks.rows import Totals
from a2a_db.db.database import Database
from a2a_db.db.registry import catalog_for
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo
from a2a_db.formats import V10
from a2a_db.names import PLACEHOLDER_OWNER, Kind
from a2a_db.owners import ownership
from a2a_db.phases.watch import written_by_v03
from a2a_db.schema.definitions import AT_HEAD
from a2a_db.schema.layout import Layout

_EXACT_UP_TO = 20_000
_SAMPLE = 2000


@dataclass
class RowCounts:
    # If set, the counts are scaled up from a sample.
    estimated: bool
    rows: int
    v10: int
    v03: int
    unowned: int
    # Rows whose last write was by 0.3: they have no label, or a stale `last_updated`.
    written_by_v03: int


async def take(database: Database, layout: Layout) -> dict[Kind, RowCounts]:
    return {
        kind: await database.read(partial(_count, kind=kind, table=layout.tables[kind])) for kind in layout.row_kinds
    }


def totals(counts: dict[Kind, RowCounts]) -> Totals:
    return Totals(
        unowned=sum(count.unowned for count in counts.values()),
        v03=sum(count.v03 for count in counts.values()),
        v10=sum(count.v10 for count in counts.values()),
        estimated=any(count.estimated for count in counts.values()),
    )


async def _count(session: Session, kind: Kind, table: TableInfo) -> RowCounts:
    backend, c, key = session.backend, table.sql.c, scans.key_of(table)
    columns = [c[name] if name in c else null().label(name) for name in ("owner", "protocol_version", "last_updated")]
    timestamp = backend.json_field(c.status, "timestamp") if kind is Kind.TASKS else null()
    statement = select(*columns, timestamp.label("stamp")).select_from(table.sql)
    if large := bool(await session.rows(select(key).order_by(key).offset(_EXACT_UP_TO).limit(1))):
        table.estimated_rows = max(table.estimated_rows, _EXACT_UP_TO)
        sample = await catalog_for(backend).sample_keys(session, table, key.name, _SAMPLE)
        statement = statement.where(backend.among(key, sample))
    rows = await session.rows(statement)
    total = table.estimated_rows if large else len(rows)

    def scaled(matches: Iterable[bool]) -> int:
        return round(sum(matches) * total / max(len(rows), 1))

    old = [row for row in rows if row.protocol_version != V10]
    v10 = scaled(row.protocol_version == V10 for row in rows)
    if large and not v10:
        v10 = await _owned_v10_rows(session, kind, table)
    unowned = scaled(ownership.is_unowned(row.owner) for row in rows)
    by_v03 = scaled(written_by_v03(row.protocol_version, row.last_updated, row.stamp) for row in old)
    return RowCounts(large, total, v10, total - v10, unowned, by_v03)


async def _owned_v10_rows(session: Session, kind: Kind, table: TableInfo) -> int:
    """A sample misses the first few rows that 1.x writes. They have owners, so the index on owners finds them."""
    c, index = table.sql.c, AT_HEAD.indexes_on(kind)[0].columns
    if "protocol_version" not in c or not table.index_on(index):
        return 0
    newest_first = select(c.protocol_version).order_by(*(c[name].desc() for name in index)).limit(_SAMPLE)
    sides = (c.owner < PLACEHOLDER_OWNER, c.owner > PLACEHOLDER_OWNER)
    return sum([label == V10 for side in sides for (label,) in await session.rows(newest_first.where(side))])
