"""File content. 0.3 accepted any string as `bytes`; 1.0 wants base64."""

import base64
import re
import string
from urllib.parse import unquote_to_bytes

from a2a_db.formats.notes import Note

_ALPHABET = (string.ascii_letters + string.digits + "+/").encode()
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?((?:;[\w-]+=[^;,]*){0,8})(;base64)?,", re.IGNORECASE)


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
        content = _decode(_unwrap(text))
    if content is None:
        return base64.b64encode(text.encode()).decode(), None, Note.BYTES_NOT_ENCODED
    return base64.b64encode(content).decode(), media_type, Note.BYTES_RESPELLED


def _is_standard(text: str) -> bool:
    if len(text) % 4:
        return False
    padding = text.encode().translate(None, _ALPHABET)
    return not padding or (padding in (b"=", b"==") and text.endswith(padding.decode()))


def _unwrap(text: str) -> str:
    """Join lines of one width, as encoders wrap them. Ragged lines are text."""
    lines = text.replace("\r\n", "\n").rstrip("\n").split("\n")
    width = len(lines[0])
    even = all(len(line) == width for line in lines[:-1]) and len(lines[-1]) <= width
    return "".join(lines) if even else text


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
