"""SQLite: many rows in one value. It has no hash function, and nothing travels, so the values stand for themselves."""

from collections.abc import Sequence
from functools import reduce

from sqlalchemy import LargeBinary, cast, func, literal_column

from a2a_db.db.backend import Expression
from a2a_db.db.digests import RECORD, UNIT, Digests


class SQLiteDigests(Digests):
    def entry(self, key: Sequence[Expression], values: Sequence[Expression]) -> Expression:
        parts: list[Expression] = [*key, *(func.ifnull(value, literal_column("''")) for value in values)]
        return reduce(lambda left, right: left.op("||")(literal_column(f"char({UNIT})")).op("||")(right), parts)

    def joined(self, entry: Expression) -> Expression:
        return cast(func.group_concat(entry, literal_column(f"char({RECORD})")), LargeBinary)


DIGESTS = SQLiteDigests()
