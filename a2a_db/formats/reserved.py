"""The reserved metadata key, which carries through a 0.3 row what 0.3 has no field for."""

from typing import Any

from a2a_db.formats import Json

KEY = "a2a_db"
VERSION = 1

# The SDK's mark on a data part whose value was wrapped as {"value": ...}.
WRAPPED = "data_part_compat"

_FIELD_TYPES = {
    "v": int,
    "mediaType": str,
    "filename": str,
    "empty": bool,
    "role": int,
    "tenant": str,
    "own": dict,
}


def stow(metadata: Json | None, extras: Json, marks: tuple[str, ...] = (KEY,)) -> Json:
    """Return `metadata` with `extras` in it. The user's own keys that look like `marks` move aside."""
    result = dict(metadata or ())
    if own := {mark: result.pop(mark) for mark in marks if mark in result}:
        extras = {**extras, "own": own}
    result[KEY] = {"v": VERSION, **extras}
    return result


def unstow(metadata: Json) -> tuple[Json, Json]:
    """Undo `stow`. A value of another shape under the key is the user's, and stays."""
    extras: Any = metadata.get(KEY)
    if (
        not isinstance(extras, dict)
        or extras.get("v") != VERSION
        or any(type(value) is not _FIELD_TYPES.get(name) for name, value in extras.items())
    ):
        return metadata, {}
    rest = {name: value for name, value in metadata.items() if name != KEY}
    return {**rest, **extras.get("own", {})}, extras
