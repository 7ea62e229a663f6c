"""1.0 JSON in the one spelling that the SDK writes.

Protobuf's parser, and so the SDK, also reads snake_case keys, an enum's number, a null for a field that is not set,
and URL-safe or unpadded base64. Each function returns its argument itself if that needs no change.
"""

from base64 import b64encode, urlsafe_b64decode
from collections.abc import Sequence
from typing import Any

from a2a_db.formats import Json
from a2a_db.formats.reading import camel_cased

# By number.
ROLES = ("ROLE_UNSPECIFIED", "ROLE_USER", "ROLE_AGENT")

_HOLDER_KEYS = {"parts", "metadata", "extensions"}
_MESSAGE_KEYS = {*_HOLDER_KEYS, "messageId", "contextId", "taskId", "role", "referenceTaskIds"}
_ARTIFACT_KEYS = {*_HOLDER_KEYS, "artifactId", "name", "description"}
# Here a null means something: a part's data is null, or metadata was an empty object in 0.3.
_NULLABLE = ("data", "metadata")


def enum(value: Any, names: Sequence[str]) -> Any:
    """The name for an enum's number. A number with no name stays a number."""
    if isinstance(value, str) and value.isdecimal():
        value = int(value)
    return names[value] if type(value) is int and 0 <= value < len(names) else value


def decode_base64(text: str) -> bytes:
    return urlsafe_b64decode(text + "===")


def message(value: Json) -> Json:
    if value.get("role", ROLES[0]) not in ROLES:
        value = _fields({**value, "role": enum(value["role"], ROLES)})
    return _holder(value, _MESSAGE_KEYS)


def artifact(value: Json) -> Json:
    return _holder(value, _ARTIFACT_KEYS)


def config(value: Json) -> Json:
    if "task_id" in value or None in value.values():
        value = _fields(value)
    if None in value.get("authentication", {}).values():
        value = {**value, "authentication": _fields(value["authentication"])}
    return value


def _holder(value: Json, keys: set[str]) -> Json:
    if not keys.issuperset(value) or None in value.values():
        value = _fields(value)
    for part in value.get("parts", ()):
        if "raw" in part or "media_type" in part or None in part.values():
            return {**value, "parts": list(map(_part, value["parts"]))}
    return value


def _part(value: Json) -> Json:
    value = _fields(value)
    raw = value.get("raw", "")
    if len(raw) % 4 or "-" in raw or "_" in raw or "\n" in raw:
        value["raw"] = b64encode(decode_base64(raw)).decode()
    return value


def _fields(value: Json) -> Json:
    return {key: item for key, item in camel_cased(value).items() if item is not None or key in _NULLABLE}
