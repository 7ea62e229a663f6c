"""Stored tasks and push configs, parsed and read by their content."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

import msgspec

from a2a_db.batch.rows import Raw, Row
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V03, V10, codec, encryption, push_configs, shapes, tasks, timestamps
from a2a_db.formats.notes import SHAPE_ERRORS, Note
from a2a_db.formats.reading import Reading
from a2a_db.names import Kind

MIXED = "mixed"


@dataclass(slots=True)
class Parsed:
    # The content as it is stored, and in 1.0 form.
    stored: Any
    v10: Any
    # V03, V10 or MIXED
    format: str
    notes: set[Note]
    last_updated: datetime | None = None
    cipher: Any = None


class RowFormat(ABC):
    def __init__(self, encryption_keys: Sequence[encryption.Key], zone: tzinfo) -> None:
        self.encryption_keys = encryption_keys
        self.zone = zone

    def parse(self, row: Row) -> Parsed:
        """Raise UnreadableRowError, and nothing else, for content that 1.x cannot hold."""
        reading = Reading(self.zone)
        try:
            parsed = self._parse(row, reading)
        except UnreadableRowError:
            raise
        except SHAPE_ERRORS:
            raise Note.BAD_SHAPE.error() from None
        if reading.saw_v03 and reading.saw_v10:
            parsed.format = MIXED
            parsed.notes.add(Note.MIXED)
        elif reading.saw_v10 or (row.label == V10 and not reading.saw_v03):
            parsed.format = V10
        if parsed.format != MIXED and (row.label == V10) != (parsed.format == V10):
            parsed.notes.add(Note.WRONG_LABEL)
        return parsed

    @abstractmethod
    def _parse(self, row: Row, reading: Reading) -> Parsed: ...

    @abstractmethod
    def to_v03(self, v10: Any) -> Any: ...

    @abstractmethod
    def to_v10(self, row: Row, v03: Any) -> Any: ...

    @abstractmethod
    def dump(self, row: Row, parsed: Parsed, value: Any) -> Raw: ...

    def v03_reads(self, row: Row) -> bool:
        """Whether 0.3 can read a row that `parse` refused."""
        return False


class TaskFormat(RowFormat):
    def _parse(self, row: Row, reading: Reading) -> Parsed:
        stored: Any = tuple(map(codec.loads, row.raw))
        v10 = tasks.to_v10(stored, reading)
        # What 1.x itself wrote, it could hold.
        if not shapes.check_task(v10, reading.notes) and reading.saw_v03:
            raise Note.TOO_DEEP.error()
        if "message" in v10[0] and b"\\u0000" in as_bytes(row.raw[0]).replace(b"\\\\", b""):
            reading.notes.add(Note.NUL_IN_STATUS)
        return Parsed(stored, v10, V03, reading.notes, timestamps.last_updated(v10[0].get("timestamp")))

    def to_v03(self, v10: Any) -> Any:
        return tasks.to_v03(v10)

    def to_v10(self, row: Row, v03: Any) -> Any:
        return tasks.to_v10(v03, Reading(self.zone))

    def dump(self, row: Row, parsed: Parsed, value: Any) -> Raw:
        # A column that the mapping passed through keeps its very text.
        return [
            raw if new is old else codec.dumps(new) for raw, old, new in zip(row.raw, parsed.stored, value, strict=True)
        ]

    def v03_reads(self, row: Row) -> bool:
        try:
            content: Any = tuple(map(codec.loads_like_v03, row.raw))
        except UnreadableRowError:
            return False
        return shapes.v03_reads_task(content)


class ConfigFormat(RowFormat):
    def _parse(self, row: Row, reading: Reading) -> Parsed:
        text, cipher = encryption.unseal(as_bytes(row.raw[0]), self.encryption_keys)
        stored = codec.loads(text)
        v10 = push_configs.to_v10(stored, row.key[0], reading, row.label)
        shapes.check_config(v10)
        return Parsed(stored, v10, V03, reading.notes, cipher=cipher)

    def to_v03(self, v10: Any) -> Any:
        return push_configs.to_v03(v10)

    def to_v10(self, row: Row, v03: Any) -> Any:
        return push_configs.to_v10(v03, row.key[0], Reading())

    def dump(self, row: Row, parsed: Parsed, value: Any) -> Raw:
        text = codec.dumps(value)
        return [parsed.cipher.encrypt(text) if parsed.cipher else text]


FORMATS: dict[Kind, type[TaskFormat | ConfigFormat]] = {Kind.TASKS: TaskFormat, Kind.PUSH: ConfigFormat}


def as_bytes(raw: bytes | str | None) -> bytes:
    return raw.encode() if isinstance(raw, str) else raw or b""


def as_columns(raw: Raw) -> list[bytes | None]:
    return [value.encode() if type(value) is str else value for value in raw]  # type: ignore[misc]


def digest(value: Any) -> str:
    """Equal for equal content, however the server spaces and orders it."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]
