"""JSON text to values and back, with integers kept digit for digit."""

import json
import math
import re
from typing import Any

import msgspec

from a2a_db.formats.notes import Note

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode
_LATIN_1 = re.compile(rb"\\x")
_ASTRAL = re.compile(rb"\\U(.{8})")


def loads(text: bytes | str | None) -> Any:
    """Parse JSON that 1.x can hold, or say why it cannot."""
    if text is None:
        return None
    try:
        return _decode(text)
    except (ValueError, msgspec.DecodeError, RecursionError):
        pass
    try:
        json.dumps(loads_like_v03(text), allow_nan=False)
    except RecursionError:
        raise Note.TOO_DEEP.error() from None
    except ValueError as error:
        raise (error if hasattr(error, "note") else Note.BAD_NUMBER.error()) from None
    raise Note.BAD_TEXT.error()


def loads_like_v03(text: bytes | str | None) -> Any:
    """Parse as Python does, which allows NaN, infinities and lone surrogates."""
    try:
        return None if text is None else json.loads(text)
    except RecursionError:
        raise Note.TOO_DEEP.error() from None
    except ValueError:
        raise Note.NOT_JSON.error() from None


def dumps(value: Any) -> bytes:
    """Write ASCII, as the SDK does: a database's encoding may not hold other characters."""
    text = _encode(value)
    if text.isascii():
        return text
    # Python's escapes are close to JSON's. NUL, which JSON text never holds, stands in for JSON's backslashes.
    text = text.replace(b"\\", b"\0").decode().encode("ascii", "backslashreplace")
    return _ASTRAL.sub(_surrogate_pair, _LATIN_1.sub(b"\0u00", text)).replace(b"\0", b"\\")


def _surrogate_pair(match: re.Match[bytes]) -> bytes:
    high, low = divmod(int(match[1], 16) - 0x10000, 0x400)
    return b"\\u%x\\u%x" % (0xD800 + high, 0xDC00 + low)


def from_double(number: float) -> int | float:
    """Protobuf holds every number as a double. A whole one is written as 0.3 had it: 3, not 3.0."""
    # An integer has no negative zero.
    if number.is_integer() and (number or math.copysign(1, number) > 0):
        return int(number) if abs(number) < 2**63 else number
    if not math.isfinite(number):
        raise Note.BAD_NUMBER.error()
    return number
