"""MySQL and MariaDB: many rows in one value."""

from collections.abc import Sequence

from sqlalchemy import LargeBinary, func, literal_column

from a2a_db.db.backend import Expression
from a2a_db.db.digests import RECORD, UNIT, Digests


def _using(value: Expression, character_set: str) -> Expression:
    return func.convert(value.op("USING")(literal_column(character_set)))


class MySQLDigests(Digests):
    def entry(self, key: Sequence[Expression], values: Sequence[Expression]) -> Expression:
        unit: Expression = literal_column(f"x'{UNIT:02x}'")
        checksum = func.crc32(func.concat_ws(unit, *(_using(value, "binary") for value in values)))
        return func.concat_ws(unit, *(_using(_using(part, "utf8mb4"), "binary") for part in key), checksum)

    def joined(self, entry: Expression) -> Expression:
        return func.group_concat(entry.op("SEPARATOR")(literal_column(f"x'{RECORD:02x}'")), type_=LargeBinary)


DIGESTS = MySQLDigests()
