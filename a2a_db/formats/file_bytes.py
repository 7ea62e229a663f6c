"""File content. 0.3 accepted any string as `bytes`; 1.0 wants base64."""

import base64
import re
import string
from urllib.parse import unquote_to_bytes

from a2a_db.formats.notes import Note

_ALPHABET = (string.ascii_letters + string.digits + "+/").encode()
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?((?:;[\w-]+=[^;,]*){0,8})(;base64)?,", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+")
# Also a heading, a number or a name such as ID01 or to-do.
_LIST_ITEM = re.compile(r"(?:(?:[A-Z]?[a-z]+|[A-Z]+)\d*|\d+)(?:[-_/](?:[A-Z]?[a-z]+|[A-Z]+|\d+))*")
# No word is this long, and encoders wrap at 60 characters or more.
_LONGEST_WORD = 40


def to_base64(text: str) -> tuple[str, str | None, Note | None]:
    """Return standard base64, the media type that a data URL named, and the repair that it took."""
    if _is_standard(text):
        return text, None, None
    media_type = None
    if match := _DATA_URL.match(text):
        media_type = match[1] and match[1] + match[2]
        content: bytes | None = unquote_to_bytes(text[match.end() :])
        if match[3] and content:
            content = _decode("".join(content.decode("latin-1").split()))
    else:
        content = _decode_spaced(text)
    if content is None:
        return base64.b64encode(text.encode()).decode(), None, Note.BYTES_NOT_ENCODED
    return base64.b64encode(content).decode(), media_type, Note.BYTES_RESPELLED


def _is_standard(text: str) -> bool:
    if len(text) % 4:
        return False
    padding = text.encode().translate(None, _ALPHABET)
    return not padding or (padding in (b"=", b"==") and text.endswith(padding.decode()))


def _decode_spaced(text: str) -> bytes | None:
    """Decode base64 that may have white space around it, be wrapped, or be several encoded chunks in a row."""
    pieces = text.split()
    if pieces == [text]:
        return _decode(text)
    if not pieces or _are_words(text, pieces):
        return None
    # Padding ends a chunk. Within one, a line ends on a group of four, or all lines have one width.
    chunks = [_decode(chunk) for chunk in re.split(r"(?<==)(?!=)", "".join(pieces)) if chunk]
    if None in chunks or not (_one_width(pieces) or all(len(piece) % 4 == 0 for piece in pieces[:-1])):
        return None
    return b"".join(filter(None, chunks))


def _are_words(text: str, pieces: list[str]) -> bool:
    """Many words are also valid base64, so white space counts as an encoder's only where the rest looks encoded."""
    if max(map(len, pieces)) > _LONGEST_WORD:
        return False
    if len(pieces) > sum(1 for line in text.splitlines() if line.strip()):
        return not pieces[-1].endswith("=")
    return all(map((_WORD if _one_width(pieces) else _LIST_ITEM).fullmatch, pieces))


def _one_width(lines: list[str]) -> bool:
    width = len(lines[0])
    return all(len(line) == width for line in lines[:-1]) and len(lines[-1]) <= width


def _decode(text: str) -> bytes | None:
    """Decode either alphabet, padded or not, but only what an encoder could have written."""
    body = text.rstrip("=")
    if not body or len(text) - len(body) > 2 or (("-" in body or "_" in body) and ("+" in body or "/" in body)):
        return None
    body = body.replace("-", "+").replace("_", "/")
    try:
        content = base64.b64decode(body + "=" * (-len(body) % 4), validate=True)
    except ValueError:
        return None
    return content if base64.b64encode(content).decode().rstrip("=") == body else None
