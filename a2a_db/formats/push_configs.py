"""A push config's JSON, both ways, and the version of A2A whose payloads its webhook expects.

A config in the 0.3 format expects 0.3 unless it has a mark, which 0.3 ignores. The SDK refuses a key that it does not
know in the 1.0 format, so there the order of the keys is the mark: `taskId` comes first if the webhook expects 0.3.
The SDK always writes `id` before it. Only a 1.0 client can name a tenant, so such a config needs no mark.
"""

from a2a_db.formats import V03, V10, Json, spelling
from a2a_db.formats.notes import Note
from a2a_db.formats.reading import Reading
from a2a_db.formats.reserved import stow, unstow

# Not under the reserved key, whose readers in format version 1 would then miss the tenant.
_MARK = "a2a_db_webhook"
_ONLY_V10 = {"taskId", "task_id", "tenant"}


def expected_version(config: Json) -> str:
    """The version that the webhook of a 1.0 config expects."""
    return V03 if next(iter(config), None) == "taskId" and not config.get("tenant") else V10


def expecting(version: str, config: Json, task_id: str) -> Json:
    """A 1.0 config, which has no `taskId` yet, marked for a webhook that expects `version`."""
    return {"taskId": task_id, **config} if version == V03 else {**config, "taskId": task_id}


def to_v10(config: Json, task_id: str, reading: Reading, label: str | None = None) -> Json:
    """Map a config by its content. One that reads the same in both formats marks neither, and goes by its label."""
    authentication = config.get("authentication")
    if authentication and "schemes" in authentication:
        reading.saw_v03 = True
    elif authentication is not None or not _ONLY_V10.isdisjoint(config):
        reading.saw_v10 = True
        return spelling.config(config)
    elif None in config.values():
        reading.saw_v03 = True
    elif "url" not in config:
        raise Note.BAD_SHAPE.error()

    result: Json = {"url": config["url"]} if config["url"] != "" else {}
    for name in ("id", "token"):
        if config.get(name) is not None:
            result[name] = config[name]
    if tenant := unstow(config)[1].get("tenant"):
        result["tenant"] = tenant
    if authentication is not None:
        result["authentication"] = _authentication_to_v10(authentication, reading)
    expects_v10 = config.get(_MARK) == V10 or (label == V10 and not reading.saw_v03)
    return expecting(V10 if expects_v10 else V03, result, task_id)


def _authentication_to_v10(authentication: Json, reading: Reading) -> Json:
    schemes = authentication["schemes"]
    if not isinstance(schemes, list):
        raise Note.BAD_SHAPE.error()
    if len(schemes) > 1:
        reading.notes.add(Note.SEVERAL_SCHEMES)
    result = {"scheme": schemes[0]} if schemes else {}
    if authentication.get("credentials") is not None:
        result["credentials"] = authentication["credentials"]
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
    # A 0.3 config has no metadata, so our keys sit at the top, where 0.3 ignores them.
    if config.get("tenant"):
        return stow(result, {"tenant": config["tenant"]})
    if expected_version(config) == V10:
        result[_MARK] = V10
    return result
