"""Tasks and push configs as they are read, unparsed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Select, func, literal_column, null, select

from a2a_db.db.backend import Backend
from a2a_db.db.table_info import TableInfo
from a2a_db.db.writes import Expect, Writer
from a2a_db.names import PRIMARY_KEYS, Kind

# A task's id, or a task's id and a push config's.
Key = tuple[str, ...]
# The content columns of a row, as the driver gave them.
Raw = Sequence[bytes | str | None]

_ADDED = ("owner", "protocol_version", "last_updated")


@dataclass(slots=True)
class Row:
    key: Key
    owner: str | None
    label: str | None
    last_updated: datetime | None
    raw: Raw
    version: Any = None


class Reader:
    """Selects the rows of one table. With a writer, each comes with the version that a write can expect."""

    def __init__(
        self, backend: Backend, kind: Kind, table: TableInfo, content: Sequence[str], writer: Writer | None = None
    ) -> None:
        self.table, self._key_names, c = table, PRIMARY_KEYS[kind], table.sql.c
        self.key = [c[name] for name in self._key_names]
        self._version = (
            writer.version(table, [name for name in (*self._key_names, *_ADDED, *content) if name in c])
            if writer
            else None
        )
        is_json = kind is Kind.TASKS
        self.select: Select[Any] = select(
            *self.key,
            # Before expand, the new columns read as NULL.
            *(c[name] if name in c else null().label(name) for name in _ADDED),
            (literal_column(self._version) if self._version else null()).label("row_version"),
            *(backend.json_text(c[name]).label(f"{name}_text") if is_json else c[name] for name in content),
        )
        # Each content column, with how many bytes it has.
        self.sizes = [(c[name], (backend.json_size if is_json else func.length)(c[name])) for name in content]

    def rows(self, found: Sequence[Any]) -> list[Row]:
        width, rows = len(self.key), []
        for values in found:
            owner, label, last_updated, version, *raw = values[width:]
            rows.append(Row(values[:width], owner, label, last_updated, raw, version))
        return rows

    def unchanged(self, rows: Sequence[Row], stretch: str | None = None) -> Expect:
        versions = [(*row.key, row.version) for row in rows]
        return Expect(self.table, self._key_names, versions, self._version, stretch=stretch)
