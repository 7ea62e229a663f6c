"""Odd rows that real 0.3 agents wrote, each with what 1.x should read from it."""

import base64
import json
from dataclasses import dataclass, field

from a2a_db.formats.notes import Note
from tests.support import samples

COLUMNS = ("status", "artifacts", "history", "metadata")


@dataclass(frozen=True)
class Case:
    """`expected` is 1.0 JSON: the status, or the first part of the first message."""

    task: dict
    expected: dict
    note: Note | None = None
    is_status: bool = field(default=False)

    def found_in(self, status, history):
        return status if self.is_status else history[0]["parts"][0]


def with_part(part):
    task = samples.task(messages=1)
    task["history"][0]["parts"] = [part]
    return task


def with_data(data, metadata=None):
    return with_part({"data": data, "kind": "data", "metadata": metadata})


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def as_text(task):
    return [json.dumps(task[column]) for column in COLUMNS]


def _time(stored, expected, note=Note.TIMESTAMP_RESPELLED):
    status = {"state": "working"} | ({} if stored is ... else {"timestamp": stored})
    result = {"state": "TASK_STATE_WORKING"} | ({"timestamp": expected} if expected else {})
    return Case(samples.task(messages=1, status=status), result, note, is_status=True)


def _file(stored, content, note=Note.BYTES_RESPELLED, given=None, media_type=None):
    part = {"file": {"bytes": stored, "mimeType": given, "name": None}, "kind": "file", "metadata": None}
    result = {"raw": base64.b64encode(content).decode()} | ({"mediaType": media_type} if media_type else {})
    return Case(with_part(part), result, note)


def _wrapped(content):
    return base64.encodebytes(content).decode()


LONG = bytes(range(200))
WORDS = ("this text", " note ", "Done\n", "milk\neggs\n", "iPad mini", "NAME\nBERLIN24\n2025", "   ")
FLAG = {"data_part_compat": True}

READABLE = {
    "time absent": _time(..., None, None),
    "time null": _time(None, None, None),
    "time empty": _time("", None, None),
    "time without zone": _time("2025-07-02T18:43:53.974294", "2025-07-02T18:43:53.974294Z", Note.NO_ZONE),
    "time with a space": _time("2025-07-02 18:43:53", "2025-07-02T18:43:53Z", Note.NO_ZONE),
    "time with a short offset": _time("2025-07-02T18:43:53+0200", "2025-07-02T16:43:53Z"),
    "time in lower case": _time("2025-07-02t16:43:53z", "2025-07-02T16:43:53Z"),
    "time with two zones": _time("2025-07-02T16:43:53+00:00Z", "2025-07-02T16:43:53Z"),
    "date alone": _time("2025-07-02", "2025-07-02T00:00:00Z", Note.NO_ZONE),
    "time without seconds": _time("2025-07-02T18:43Z", "2025-07-02T18:43:00Z"),
    "ten fractional digits": _time("2025-07-02T18:43:53.1234567899Z", "2025-07-02T18:43:53.123456789Z"),
    "epoch seconds": _time("1751474633", "2025-07-02T16:43:53Z"),
    "time in words": _time("yesterday", None, Note.TIMESTAMP_UNKNOWN),
    "ambiguous date": _time("02/07/2025", None, Note.TIMESTAMP_UNKNOWN),
    "bytes unpadded": _file("QQ", b"A"),
    "bytes wrapped": _file(_wrapped(LONG), LONG),
    "bytes wrapped with CRLF": _file(_wrapped(LONG).replace("\n", "\r\n"), LONG),
    "bytes URL-safe": _file("----____QUJD", b"\xfb\xef\xbe\xff\xff\xffABC"),
    "bytes after a space": _file(" QUJD", b"ABC"),
    "bytes before a space": _file("aGk= ", b"hi"),
    "bytes between newlines": _file(f"\n{_wrapped(LONG)}\n", LONG),
    "bytes indented": _file(_wrapped(LONG).replace("\n", "\n    "), LONG),
    "two chunks": _file(_wrapped(LONG[:90]) + _wrapped(LONG[90:]), LONG),
    "two padded chunks": _file(_wrapped(LONG[:100]) + _wrapped(LONG[100:]), LONG),
    "two short chunks": _file(_wrapped(b"abc") + _wrapped(b"defghi"), b"abcdefghi"),
    **{f"the words {text!r}": _file(text, text.encode(), Note.BYTES_NOT_ENCODED) for text in WORDS},
    "data URL": _file("data:text/plain;base64,aGk=", b"hi", media_type="text/plain"),
    "data URL and a type": _file("data:text/plain;base64,aGk=", b"hi", given="text/csv", media_type="text/csv"),
    "bytes never encoded": _file("a,b\nc,d", b"a,b\nc,d", Note.BYTES_NOT_ENCODED),
    "bytes not ASCII": _file("Zürich", "Zürich".encode(), Note.BYTES_NOT_ENCODED),
    "whole number": Case(with_data({"count": 3}), {"data": {"count": 3}}),
    "wrapped value": Case(with_data({"value": [1]}, FLAG), {"data": [1]}),
    "flag with no value": Case(with_data({"a": 1}, FLAG), {"data": {"a": 1}}, Note.STRAY_FLAG),
    "flag with more": Case(with_data({"value": 1, "a": 2}, FLAG), {"data": {"value": 1, "a": 2}}, Note.STRAY_FLAG),
    "NUL in a text": Case(with_part({"kind": "text", "text": "a\0b"}), {"text": "a\0b"}),
    "31 deep": Case(with_data(nested(31)), {"data": nested(31)}),
}


def _holding(literal):
    return [text.replace('"<here>"', literal) for text in as_text(with_data({"x": "<here>"}))]


UNREADABLE = {
    "32 deep": (as_text(with_data(nested(32))), Note.TOO_DEEP),
    "1e400": (_holding("1e400"), Note.BAD_NUMBER),
    "400 digits": (_holding("9" * 400), Note.BAD_NUMBER),
    "NaN": (_holding("NaN"), Note.BAD_NUMBER),
    "lone surrogate": (_holding(r'"\ud800"'), Note.BAD_TEXT),
    "not a task": (['{"colour": "red"}', "null", "null", "null"], Note.BAD_SHAPE),
    "a list for a status": (["[1]", "null", "null", "null"], Note.BAD_SHAPE),
}
