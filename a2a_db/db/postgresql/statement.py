"""PostgreSQL: the one statement for a set of writes, with a WITH query for each part."""

from collections.abc import Sequence
from typing import Any

from a2a_db.db.session import Session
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

INTERFERED = "a2a-db met a trigger in write "
_GATE = "(SELECT open FROM gate)"


class Statement:
    def __init__(self, session: Session, writer: Writer) -> None:
        self._quote, self._writer = session.quote, writer
        self.parameters: dict[str, list[Any]] = {}
        self._stretches: dict[str, str] = {}

    def spell(self, settings: dict[str, str], expected: Sequence[Expect], writes: Sequence[Write]) -> str:
        self._stretches = {expect.table.name: expect.stretch for expect in expected if expect.stretch}
        parts = [f"expect{n} AS MATERIALIZED ({self._expect(expect)})" for n, expect in enumerate(expected)]
        conditions = [f"set_config('{name}', '{value}', true) IS NOT NULL" for name, value in settings.items()]
        conditions += [f"(SELECT count(*) FROM expect{n}) = {len(e.rows)}" for n, e in enumerate(expected)]
        # An array evaluates every condition, so one attempt finds all the rows that have changed.
        parts.append(f"gate AS MATERIALIZED (SELECT true = ALL (ARRAY[{', '.join(conditions)}]) AS open)")
        # The answer stays small, because the server commits only after it has sent it.
        results = [
            f"CASE WHEN NOT {_GATE} THEN ARRAY(SELECT n FROM expect{n}) END AS found{n}" for n in range(len(expected))
        ]
        for number, write in enumerate(writes):
            parts.append(f"write{number} AS ({self._write(write)})")
            if isinstance(write, Update) and self._writer.protection(write.table).has_triggers:
                # Plain SQL has no way to raise an error but a cast that fails.
                sound = f"NOT {_GATE} OR (SELECT count(*) FROM write{number} WHERE sound) = {len(write.rows)}"
                results.append(f"CAST(CASE WHEN {sound} THEN '0' ELSE '{INTERFERED}{number}.' END AS integer)")
        results.append("txid_current() & 4294967295 AS xid")
        return f"WITH {', '.join(parts)} SELECT {', '.join(results)}"

    def _expect(self, expect: Expect) -> str:
        source, values, first = self._unnest(expect.table, expect.columns, expect.rows, bool(expect.version))
        key, *others = expect.columns
        matches = [f"t.{self._quote(key)} = {values[key]}", first]
        matches += [f"t.{self._quote(name)} IS NOT DISTINCT FROM {values[name]}" for name in others]
        if expect.version:
            matches.append(f"{expect.version} = v.c{len(expect.columns)}")
        lock = "FOR NO KEY UPDATE OF t SKIP LOCKED" if expect.lock else ""
        return f"SELECT v.n - 1 AS n FROM {source}, {self._quote(expect.table)} t WHERE {' AND '.join(matches)} {lock}"

    def _write(self, write: Write) -> str:
        quote, table = self._quote, self._quote(write.table)
        if isinstance(write, Insert):
            source, values, _ = self._unnest(write.table, write.columns, write.rows)
            names = ", ".join(map(quote, write.columns))
            return f"INSERT INTO {table} ({names}) SELECT {', '.join(values.values())} FROM {source} WHERE {_GATE}"
        columns = () if isinstance(write, Delete) else write.columns
        source, values, first = self._unnest(write.table, (*write.keys, *columns), write.rows)
        matches = " AND ".join([_GATE, first, *(f"t.{quote(name)} = {values[name]}" for name in write.keys)])
        if isinstance(write, Delete):
            return f"DELETE FROM {table} t USING {source} WHERE {matches}"
        assignments = [f"{quote(name)} = {values[name]}" for name in columns]
        if write.time_column:
            assignments.append(f"{quote(write.time_column)} = clock_timestamp() AT TIME ZONE 'UTC'")
        return (
            f"UPDATE {table} t SET {', '.join(assignments)} FROM {source} WHERE {matches} {self._proof(write, values)}"
        )

    def _proof(self, update: Update, values: dict[str, str]) -> str:
        """A RETURNING clause that says whether the triggers left each row as it was meant to be."""
        quote, protection = self._quote, self._writer.protection(update.table)
        if not protection.has_triggers:
            return ""
        sound = ["true", *(f"t.{quote(name)} IS NOT DISTINCT FROM {values[name]}" for name in short_columns(update))]
        if own := protection.verified_columns:
            # A subquery sees the row as it was before this statement.
            old, new = (f"CAST(ROW({', '.join(f'{row}.{quote(name)}' for name in own)}) AS text)" for row in "ot")
            same_row = " AND ".join(f"o.{quote(name)} = t.{quote(name)}" for name in update.keys)
            sound.append(f"{new} = (SELECT {old} FROM {quote(update.table)} o WHERE {same_row})")
        return f"RETURNING {' AND '.join(sound)} AS sound"

    def _unnest(
        self, table: TableInfo, columns: Sequence[str], rows: Values, versioned: bool = False
    ) -> tuple[str, dict[str, str], str]:
        """A FROM item over one array per column, each column's value, and a condition that narrows the table.

        That condition says no more than the join, but keeps the planner from scanning the whole table to hash it.
        """
        arrays, values = [], {}
        for number, cells in enumerate(zip(*rows, strict=True)):
            if versioned and number == len(columns):
                sent_as = "text"
            else:
                sent_as, values[columns[number]] = _typed(table.columns[columns[number]], f"v.c{number}", cells)
            name = f"p{len(self.parameters)}"
            self.parameters[name] = list(cells)
            arrays.append(f"CAST(:{name} AS {sent_as}[])")
        aliases = ", ".join(f"c{number}" for number in range(len(arrays)))
        source = f"unnest({', '.join(arrays)}) WITH ORDINALITY AS v({aliases}, n)"
        return source, values, self._stretches.get(table.name, f"t.{self._quote(columns[0])} = ANY ({arrays[0]})")


def _typed(column: ColumnInfo, value: str, cells: Sequence[Any]) -> tuple[str, str]:
    """The type in which to send a column's values, and the expression that gives one the column's type."""
    if column.type.startswith("json"):
        return "bytea", f"CAST(convert_from({value}, 'UTF8') AS {column.type})"
    if column.is_time:
        return "timestamp", f"({value} AT TIME ZONE 'UTC')" if "with time zone" in column.type else value
    if column.type in ("bytea", "integer", "bigint", "boolean"):
        return column.type, value
    if any(isinstance(cell, bytes) for cell in cells):
        return "bytea", f"convert_from({value}, 'UTF8')"
    return "text", value
