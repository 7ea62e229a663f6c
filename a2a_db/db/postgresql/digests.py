"""PostgreSQL: many rows in one value."""

from collections.abc import Sequence

from sqlalchemy import func, literal_column

from a2a_db.db.backend import Expression
from a2a_db.db.digests import RECORD, UNIT, Digests


class PostgreSQLDigests(Digests):
    def entry(self, key: Sequence[Expression], values: Sequence[Expression]) -> Expression:
        unit: Expression = literal_column(f"chr({UNIT})")
        return func.concat_ws(unit, *key, func.hashtextextended(func.concat_ws(unit, *values), literal_column("0")))

    def joined(self, entry: Expression) -> Expression:
        return func.convert_to(func.string_agg(entry, literal_column(f"chr({RECORD})")), literal_column("'UTF8'"))


DIGESTS = PostgreSQLDigests()
