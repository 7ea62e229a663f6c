"""Message and artifact parts, both ways."""

from a2a_db.formats import Json, file_bytes
from a2a_db.formats.notes import Note
from a2a_db.formats.reading import Reading, camel_cased
from a2a_db.formats.reserved import KEY, WRAPPED, stow, unstow


def to_v10(part: Json, reading: Reading) -> Json:
    """Map a 0.3 part."""
    kind = part.get("kind") or next(kind for kind in ("text", "file", "data", "") if not kind or kind in part)
    metadata = part.get("metadata")
    if kind == "text":
        result = {"text": part["text"]}
    elif kind == "data":
        result = {"data": part["data"]}
        if metadata and WRAPPED in metadata:
            metadata = dict(metadata)
            if metadata.pop(WRAPPED):
                if result["data"].keys() == {"value"}:
                    result["data"] = result["data"]["value"]
                else:
                    reading.notes.add(Note.STRAY_FLAG)
            metadata = metadata or None
    elif kind == "file":
        result = _file_to_v10(part["file"], reading)
    else:
        raise Note.BAD_SHAPE.error()
    if metadata is None:
        return result
    if KEY in metadata:
        metadata, extras = unstow(metadata)
        if extras.get("empty") and result == {"text": ""}:
            result = {}
        result.update((name, extras[name]) for name in ("mediaType", "filename") if name in extras)
        if not metadata:
            return result
    result["metadata"] = metadata
    return result


def _file_to_v10(file: Json, reading: Reading) -> Json:
    if "mimeType" not in file:
        file = camel_cased(file)
    media_type = file.get("mimeType")
    if (content := file.get("bytes")) is None:
        result = {"url": file["uri"]}
    else:
        raw, named_type, note = file_bytes.to_base64(content)
        result = {"raw": raw}
        if note:
            reading.notes.add(note)
            media_type = media_type or named_type
    if media_type is not None:
        result["mediaType"] = media_type
    if (name := file.get("name")) is not None:
        result["filename"] = name
    return result


def to_v03(part: Json) -> Json:
    """Map a 1.0 part."""
    if len(part) == 1 and "text" in part:
        return {"kind": "text", "metadata": None, "text": part["text"]}
    metadata = part.get("metadata")
    if "raw" in part or "url" in part:
        file = {"mimeType": part.get("mediaType"), "name": part.get("filename")}
        file = {"bytes": part["raw"], **file} if "raw" in part else {**file, "uri": part["url"]}
        if metadata and KEY in metadata:
            metadata = stow(metadata, {})
        return {"file": file, "kind": "file", "metadata": metadata}

    extras = {}
    if "mediaType" in part or "filename" in part:
        extras = {name: part[name] for name in ("mediaType", "filename") if part.get(name)}
    if "data" in part:
        data = part["data"]
        if extras or (metadata and (KEY in metadata or WRAPPED in metadata)):
            metadata = stow(metadata, extras, (KEY, WRAPPED))
        if not isinstance(data, dict):
            data = {"value": data}
            metadata = {**(metadata or {}), WRAPPED: True}
        return {"data": data, "kind": "data", "metadata": metadata}
    if "text" not in part:
        extras["empty"] = True
    if extras or (metadata and KEY in metadata):
        metadata = stow(metadata, extras)
    return {"kind": "text", "metadata": metadata, "text": part.get("text", "")}
