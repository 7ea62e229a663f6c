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

# A value above this size goes ahead of the packet, in pieces of this size, which spares several copies of it.
_LARGE_VALUE = 2**20


class Packet:
    def __init__(self, writer: Writer, writes: Sequence[Write], room: int) -> None:
        """`room` is how many bytes of values one message may hold."""
        self._writer, self._writes = writer, writes
        self._largest_inline, self._piece = _largest_inline(writes, room), min(room, _LARGE_VALUE)
        self._quote, self._name = writer.backend.quote, writer.backend.qualified
        # Variables to set before the packet is sent.
        self.ahead: dict[str, memoryview] = {}

    def spell(self, expected: Sequence[Expect]) -> Iterator[str]:
        for number, expect in enumerate(expected):
            found, source = self._versions(expect) if expect.version else self._matches(expect)
            lock = "FOR UPDATE SKIP LOCKED" if expect.lock else ""
            yield f"SELECT COUNT(*), JSON_ARRAYAGG({found}) INTO @count{number}, @found{number} FROM {source} {lock}"
        conditions = " AND ".join(f"@count{number} = {len(expect.rows)}" for number, expect in enumerate(expected))
        yield f"SET @a2a_db_open = ({conditions}), @a2a_db_writing = 1, @a2a_db_verifying = NULL"
        for write in self._writes:
            if isinstance(write, Update) and self._writer.protection(write.table).has_triggers:
                yield from self._verified(write)
            else:
                yield self._write(write)
        yield f"SET {', '.join(f'{name} = NULL' for name in ('@a2a_db_writing', *self.ahead))}"

    def _matches(self, expect: Expect) -> tuple[str, str]:
        """The number of each expected row that is there, and where to select it from."""
        name = self._name(expect.table)
        source, values = self._rows(expect.table, expect.columns, [(*row, n) for n, row in enumerate(expect.rows)])
        matches = " AND ".join(f"{name}.{self._quote(column)} <=> {value}" for column, value in values.items())
        return f"v.c{len(expect.columns)}", f"{source} STRAIGHT_JOIN {name} ON {matches}"

    def _versions(self, expect: Expect) -> tuple[str, str]:
        """The same, with each row's key. A version covers the key, so lists will do, which cost less than a join."""
        first, column = self._quote(expect.columns[0]), expect.table.columns[expect.columns[0]]
        keys = ",".join(_text(row[0]) if row[0].isascii() else _decoded(encoded(row[0]), column) for row in expect.rows)
        versions = ",".join(f"'{row[-1]}'" for row in expect.rows)
        source = f"{self._name(expect.table)} WHERE {first} IN ({keys}) AND {expect.version} IN ({versions})"
        return f"JSON_ARRAY({', '.join(map(self._quote, expect.columns))})", source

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

    def _rows(self, table: TableInfo, columns: Sequence[str], rows: Values) -> tuple[str, dict[str, str]]:
        """A derived table `v` of the rows, and the expression for each column's value."""
        cells = zip(*map(self._cells, zip(*rows, strict=True)), strict=True)
        first = ",".join(f"{cell} c{number}" for number, cell in enumerate(next(cells)))
        others = list(map(",".join, cells))
        if others and self._writer.backend.name == "mariadb":
            source = f"(SELECT {first} UNION ALL VALUES ({'),('.join(others)})) v"
        else:
            source = f"(SELECT {' UNION ALL SELECT '.join([first, *others])}) v"
        return source, {name: _decoded(f"v.c{number}", table.columns[name]) for number, name in enumerate(columns)}

    def _cells(self, values: Sequence[Any]) -> list[str]:
        largest = self._largest_inline
        return [self._sent_ahead(v) if type(v) is bytes and len(v) > largest else encoded(v) for v in values]

    def _sent_ahead(self, value: bytes) -> str:
        names = []
        for start in range(0, len(value), self._piece):
            names.append(f"@a2a_db_value{len(self.ahead)}")
            self.ahead[names[-1]] = memoryview(value)[start : start + self._piece]
        return f"CONCAT({', '.join(names)})"


def _largest_inline(writes: Sequence[Write], room: int) -> int:
    """The size up to which values can be spelled out in the packet, so that together they take at most `room`."""
    sizes = [len(value) for write in writes for row in write.rows for value in row if type(value) is bytes]
    total = sum(sizes)
    if total > room:
        for size in sorted(sizes, reverse=True):
            if (total := total - size) <= room:
                return min(size - 1, _LARGE_VALUE)
    return _LARGE_VALUE


def encoded(value: Any) -> str:
    """The driver escapes slowly, so this does it. Our sessions have a fixed SQL mode."""
    if type(value) is bytes:
        # Escapes can double a text, and it has to fit the packet.
        if value.isascii() and len(text := _text(value.decode())) <= len(value) * 4 // 3 + 16:
            return f"_binary{text}"
        return f"FROM_BASE64('{b2a_base64(value, newline=False).decode()}')"
    if isinstance(value, str):
        return encoded(value.encode())
    if value is None:
        return "NULL"
    return str(int(value)) if isinstance(value, int) else f"'{value.isoformat(' ', 'microseconds')}'"


def _text(value: str) -> str:
    # A search is many times as fast as a replacement that finds nothing.
    if "\\" in value:
        value = value.replace("\\", "\\\\")
    if "'" in value or "\0" in value:
        value = value.replace("'", "''").replace("\0", "\\0")
    return f"'{value}'"


def _decoded(value: str, column: ColumnInfo) -> str:
    if not (column.is_text or column.type == "json"):
        return value
    text = f"CONVERT({value} USING utf8mb4)"
    if column.collation is None:
        return text
    # With the column's own collation, a comparison is legal and uses the index.
    return f"CONVERT({text} USING {column.collation.partition('_')[0]}) COLLATE {column.collation}"
