"""JSON text to values and back, with integers kept digit for digit."""

import json
import math
from typing import Any

import msgspec

from a2a_db.formats.notes import Note

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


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
        raise (error if hasattr(error, "kind") else Note.BAD_NUMBER.error()) from None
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
    return text if text.isascii() else json.dumps(value, separators=(",", ":")).encode()


def from_double(number: float) -> int | float:
    """Protobuf holds every number as a double. A whole one is written as 0.3 had it: 3, not 3.0."""
    if number.is_integer():
        return int(number) if abs(number) < 2**63 else number
    if not math.isfinite(number):
        raise Note.BAD_NUMBER.error()
    return number
