"""A push config's JSON, both ways."""

from a2a_db.formats import Json
from a2a_db.formats.notes import Note
from a2a_db.formats.reading import Reading
from a2a_db.formats.reserved import stow, unstow


def to_v10(config: Json, task_id: str, reading: Reading) -> Json:
    """Map a config by its content. One that reads the same in both formats marks neither."""
    authentication = config.get("authentication")
    if not (None in config.values() or (authentication and "schemes" in authentication)):
        if "taskId" in config or "tenant" in config or authentication is not None:
            reading.saw_v10 = True
            return config
        if "url" not in config:
            raise Note.BAD_SHAPE.error()
    else:
        reading.saw_v03 = True
    result: Json = {"taskId": task_id}
    if config["url"] != "":
        result["url"] = config["url"]
    for name in ("id", "token"):
        if config.get(name) is not None:
            result[name] = config[name]
    if tenant := unstow(config)[1].get("tenant"):
        result["tenant"] = tenant
    if authentication is not None:
        schemes = authentication["schemes"]
        if not isinstance(schemes, list):
            raise Note.BAD_SHAPE.error()
        if len(schemes) > 1:
            reading.notes.add(Note.SEVERAL_SCHEMES)
        result["authentication"] = {"scheme": schemes[0]} if schemes else {}
        if authentication.get("credentials") is not None:
            result["authentication"]["credentials"] = authentication["credentials"]
    return result


def to_v03(config: Json) -> Json:
    if (authentication := config.get("authentication")) is not None:
        scheme = authentication.get("scheme")
        authentication = {
            "credentials": authentication.get("credentials"),
            "schemes": [scheme] if scheme else [],
        }
    result = {
        "authentication": authentication,
        "id": config.get("id"),
        "token": config.get("token"),
        "url": config.get("url", ""),
    }
    # A 0.3 config has no metadata, so the reserved key sits at the top, where 0.3 ignores it.
    return stow(result, {"tenant": config["tenant"]}) if config.get("tenant") else result
