"""Files that format version 1 took for plain text, and so encoded again: base64 with white space around or in it."""

from base64 import b64encode
from collections.abc import AsyncIterator, Iterator
from typing import Any

from a2a_db.batch.rows import Reader
from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.counting import counted
from a2a_db.formats import codec, file_bytes
from a2a_db.formats.notes import Note
from a2a_db.jobs.rows import as_bytes
from a2a_db.names import CONTENT, Kind
from a2a_db.originals import restore
from a2a_db.records.originals import Original

_IDS_SHOWN = 20


async def files(situation: Situation) -> AsyncIterator[Finding]:
    database, layout, damaged = situation.database, situation.layout, dict[str, None]()
    if Kind.TASKS not in layout.tables:
        return
    reader = Reader(database.backend, Kind.TASKS, layout.tables[Kind.TASKS], CONTENT[Kind.TASKS])
    c = layout.records.tables.originals.c
    repaired_so = c.reason.contains(Note.BYTES_NOT_ENCODED.value) & c.replaced_by.is_not(None)
    async for original in restore.each(database, layout, repaired_so):
        if wrong := _second_encodings(original):
            rows = reader.rows(await database.query(reader.select.where(reader.key[0] == original.key[0])))
            if any(text in as_bytes(column) for row in rows for column in row.raw for text in wrong):
                damaged[original.key[0]] = None
    if damaged:
        ids = ", ".join(map(repr, list(damaged)[:_IDS_SHOWN])) + " and more" * (len(damaged) > _IDS_SHOWN)
        yield Finding(
            Level.WARNING,
            "files-encoded-twice",
            f"An earlier a2a-db encoded a file twice in {counted(len(damaged), 'task')}: {ids}.",
            "Run `a2a-db originals restore TASK_ID`, and then `a2a-db migrate`, or after step 3 `a2a-db contract`. "
            "For a task that has changed since, `a2a-db originals show TASK_ID` prints the file as it was.",
        )


def _second_encodings(original: Original) -> list[bytes]:
    """What the original's files would have become as text, for those that are in fact base64."""
    texts = (text for column in original.content[:3] for text in _file_texts(codec.loads_like_v03(column)))
    encoded = (text for text in texts if file_bytes.to_base64(text)[2] is Note.BYTES_RESPELLED)
    return [b'"%s"' % b64encode(text.encode()) for text in encoded]


def _file_texts(value: Any) -> Iterator[str]:
    """Of a status, a message, an artifact, or a list of those."""
    if isinstance(value, list):
        for item in value:
            yield from _file_texts(item)
    elif isinstance(value, dict):
        if isinstance(text := value.get("bytes"), str):
            yield text
        yield from _file_texts([value.get(key) for key in ("message", "parts", "file")])
