"""MySQL and MariaDB: the statements for a set of writes."""

from binascii import b2a_base64
from collections.abc import Iterator, Sequence
from typing import Any

from a2a_db.db.table_info import ColumnInfo, TableInfo
from a2a_db.db.writes import (
    Delete,
    Expect,
    Insert,
    Update,
    Values,
    Write,
    Writer,
    short_columns,
)

# A value above this size goes ahead of the packet, into a variable, which spares several copies of it.
_LARGE_VALUE = 2**20


class Packet:
    def __init__(self, writer: Writer, largest_inline: int) -> None:
        self._writer, self._largest_inline = writer, largest_inline
        self._quote, self._name = writer.backend.quote, writer.backend.qualified
        # Variables to set before the packet is sent.
        self.ahead: dict[str, bytes] = {}

    def spell(self, expected: Sequence[Expect], writes: Sequence[Write]) -> Iterator[str]:
        for number, expect in enumerate(expected):
            name, (source, values) = (
                self._name(expect.table),
                self._rows(expect.table, expect.columns, expect.rows, True),
            )
            matches = [f"{name}.{self._quote(column)} <=> {value}" for column, value in values.items()]
            if expect.version:
                matches.append(f"CONVERT({expect.version} USING binary) = v.c{len(expect.columns)}")
            yield (
                f"SELECT COUNT(*), JSON_ARRAYAGG(v.n) INTO @count{number}, @found{number} FROM {source}"
                f" STRAIGHT_JOIN {name} ON {' AND '.join(matches)} {'FOR UPDATE SKIP LOCKED' * expect.lock}"
            )
        conditions = " AND ".join(f"@count{number} = {len(expect.rows)}" for number, expect in enumerate(expected))
        yield f"SET @a2a_db_open = ({conditions}), @a2a_db_writing = 1, @a2a_db_verifying = NULL"
        for write in writes:
            if isinstance(write, Update) and self._writer.protection(write.table).has_triggers:
                yield from self._verified(write)
            else:
                yield self._write(write)
        yield f"SET {', '.join(f'{name} = NULL' for name in ('@a2a_db_writing', *self.ahead))}"

    def _write(self, write: Write) -> str:
        name, quote = self._name(write.table), self._quote
        if isinstance(write, Insert):
            source, values = self._rows(write.table, write.columns, write.rows)
            columns = ", ".join(map(quote, write.columns))
            return (
                f"INSERT INTO {name} ({columns}) SELECT {', '.join(values.values())} FROM {source} WHERE @a2a_db_open"
            )
        if isinstance(write, Delete):
            return f"DELETE {name} FROM {self._join(write.table, write.keys, (), write.rows)[0]} WHERE @a2a_db_open"
        join, values = self._join(write.table, write.keys, write.columns, write.rows)
        assigned = {column: values[column] for column in write.columns}
        # A column that is assigned, if only to itself, is spared by ON UPDATE CURRENT_TIMESTAMP.
        assigned |= {column: f"{name}.{quote(column)}" for column in self._writer.protection(write.table).columns}
        if write.time_column:
            assigned[write.time_column] = "UTC_TIMESTAMP(6)"
        assignments = ", ".join(f"{name}.{quote(column)} = {value}" for column, value in assigned.items())
        return f"UPDATE {join} SET {assignments} WHERE @a2a_db_open"

    def _verified(self, update: Update) -> Iterator[str]:
        """The update, between statements that fail the packet if a trigger has changed its result."""
        name, short = self._name(update.table), short_columns(update)
        places = [*range(len(update.keys)), *(len(update.keys) + update.columns.index(column) for column in short)]
        join, values = self._join(update.table, update.keys, short, [[row[n] for n in places] for row in update.rows])
        own = (*update.keys, *self._writer.protection(update.table).verified_columns)
        cells = ", ".join(f"IFNULL(CRC32(CONVERT({name}.{self._quote(column)} USING binary)), -1)" for column in own)
        checksum = f"SUM(CRC32(CONCAT_WS(',', {cells})))"
        took_effect = " AND ".join(["1", *(f"{name}.{self._quote(column)} <=> {values[column]}" for column in short)])
        yield f"SELECT {checksum} INTO @a2a_db_before FROM {join}"
        yield self._write(update)
        yield f"SELECT {checksum} <=> @a2a_db_before AND MIN({took_effect}) INTO @a2a_db_sound FROM {join}"
        yield f"SET @a2a_db_verifying = {encoded(update.table.name)}"
        # Outside a stored program, a subquery with two rows is the only way to raise an error.
        unsound = "@a2a_db_open AND NOT @a2a_db_sound"
        yield f"SET @a2a_db_sound = (SELECT 1 UNION ALL SELECT 2 FROM DUAL WHERE {unsound})"
        yield "SET @a2a_db_verifying = NULL"

    def _join(
        self, table: TableInfo, keys: Sequence[str], columns: Sequence[str], rows: Values
    ) -> tuple[str, dict[str, str]]:
        # The table has no alias, because LOCK TABLES would have to name it.
        name, (source, values) = self._name(table), self._rows(table, (*keys, *columns), rows)
        matches = " AND ".join(f"{name}.{self._quote(key)} = {values[key]}" for key in keys)
        return f"{source} STRAIGHT_JOIN {name} ON {matches}", values

    def _rows(
        self, table: TableInfo, columns: Sequence[str], rows: Values, numbered: bool = False
    ) -> tuple[str, dict[str, str]]:
        """A derived table `v` of the rows, and the expression for each column's value."""
        cells = [[*map(self._cell, row), *[str(number)] * numbered] for number, row in enumerate(rows)]
        names = [*(f"c{number}" for number in range(len(rows[0]))), "n"]
        cells[0] = [f"{cell} {name}" for cell, name in zip(cells[0], names, strict=False)]
        values = {name: _decoded(f"v.c{number}", table.columns[name]) for number, name in enumerate(columns)}
        return f"(SELECT {' UNION ALL SELECT '.join(map(','.join, cells))}) v", values

    def _cell(self, value: Any) -> str:
        if isinstance(value, bytes) and len(value) > self._largest_inline:
            self.ahead[name := f"@a2a_db_value{len(self.ahead)}"] = value
            return name
        return encoded(value)


def largest_inline(writes: Sequence[Write], room: int) -> int:
    """The size up to which values can be spelled out in the packet, so that together they take at most `room`."""
    sizes = [len(value) for write in writes for row in write.rows for value in row if type(value) is bytes]
    total = sum(sizes)
    if total > room:
        for size in sorted(sizes, reverse=True):
            if (total := total - size) <= room:
                return min(size - 1, _LARGE_VALUE)
    return _LARGE_VALUE


def encoded(value: Any) -> str:
    """Base64 needs no escaping, which the driver does slowly, and means the same in every SQL mode."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        value = value.encode()
    if isinstance(value, bytes):
        return f"FROM_BASE64('{b2a_base64(value, newline=False).decode()}')"
    return str(int(value)) if isinstance(value, int) else f"'{value:%Y-%m-%d %H:%M:%S.%f}'"


def _decoded(value: str, column: ColumnInfo) -> str:
    if not (column.is_text or column.type == "json"):
        return value
    text = f"CONVERT({value} USING utf8mb4)"
    if column.collation is None:
        return text
    # With the column's own collation, a comparison is legal and uses the index.
    return f"CONVERT({text} USING {column.collation.partition('_')[0]}) COLLATE {column.collation}"
