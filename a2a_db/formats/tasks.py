"""A task's JSON columns, both ways.

`to_v10` goes by content, so it takes 0.3, 1.0 and a mix. `to_v03` takes what `to_v10` returns, and
writes every key, as 0.3 does. Payloads are shared with the input, not copied.

Empty metadata is the one subtle case. The SDK reads 0.3's `{}` as none at all, so `{}` becomes an
explicit null, which 1.x also reads as none, and an explicit null becomes `{}` again.
"""

from operator import itemgetter
from typing import Any

from a2a_db.formats import Json, parts, spelling, timestamps
from a2a_db.formats.notes import Note
from a2a_db.formats.reading import Reading, camel_cased
from a2a_db.formats.reserved import KEY, stow, unstow

# status, artifacts, history, metadata
TaskJson = tuple[Json, list[Json] | None, list[Json] | None, Json | None]

# In the order of their numbers in 1.0.
STATES_TO_V10 = {
    "unknown": "TASK_STATE_UNSPECIFIED",
    "submitted": "TASK_STATE_SUBMITTED",
    "working": "TASK_STATE_WORKING",
    "completed": "TASK_STATE_COMPLETED",
    "failed": "TASK_STATE_FAILED",
    "canceled": "TASK_STATE_CANCELED",
    "input-required": "TASK_STATE_INPUT_REQUIRED",
    "rejected": "TASK_STATE_REJECTED",
    "auth-required": "TASK_STATE_AUTH_REQUIRED",
}
STATES_TO_V03 = {new: old for old, new in STATES_TO_V10.items()}
FINISHED = {STATES_TO_V10[state] for state in ("completed", "failed", "canceled", "rejected")}
_ROLES_TO_V10: dict[Any, str] = {"user": "ROLE_USER", "agent": "ROLE_AGENT"}
_ROLES_TO_V03: dict[Any, str] = {new: old for old, new in _ROLES_TO_V10.items()}

_OPTIONAL_KEYS = dict.fromkeys(("contextId", "taskId", "metadata", "extensions", "referenceTaskIds"))
_message_fields = itemgetter("messageId", "parts", *_OPTIONAL_KEYS)


def to_v10(task: TaskJson, reading: Reading) -> TaskJson:
    status, artifacts, history, metadata = task
    # Before Python 3.12 a comprehension is a call, which shows on a small task.
    new_artifacts, new_history = [], []
    for artifact in artifacts or ():
        new_artifacts.append(_artifact_to_v10(artifact, reading))
    for message in history or ():
        new_history.append(_message_to_v10(message, reading))
    return _status_to_v10(status, reading), artifacts and new_artifacts, history and new_history, metadata


def to_v03(task: TaskJson) -> TaskJson:
    status, artifacts, history, metadata = task
    message = status.get("message")
    return (
        {
            "message": None if message is None else _message_to_v03(message),
            "state": STATES_TO_V03[status.get("state", "TASK_STATE_UNSPECIFIED")],
            "timestamp": status.get("timestamp"),
        },
        artifacts and [_artifact_to_v03(artifact) for artifact in artifacts],
        history and [_message_to_v03(message) for message in history],
        metadata,
    )


def _status_to_v10(status: Json, reading: Reading) -> Json:
    state = status.get("state")
    if state in STATES_TO_V10:
        reading.saw_v03 = True
        result: Json = {"state": STATES_TO_V10[state]}
    else:
        if state not in STATES_TO_V03:
            state = spelling.enum(state, list(STATES_TO_V03))
        if state not in STATES_TO_V03 and (state is not None or status.keys() - {"state", "message", "timestamp"}):
            raise Note.BAD_SHAPE.error()
        reading.saw_v10 = True
        result = {"state": state} if state else {}
    if (message := status.get("message")) is not None:
        result["message"] = _message_to_v10(message, reading)
    timestamp, note = timestamps.to_rfc_3339(status.get("timestamp"), reading.zone)
    if timestamp:
        result["timestamp"] = timestamp
    if note:
        reading.notes.add(note)
    return result


def _message_to_v10(message: Json, reading: Reading) -> Json:
    role = _ROLES_TO_V10.get(message.get("role"))
    if role is None:
        if "kind" in message:
            raise Note.BAD_SHAPE.error()
        reading.saw_v10 = True
        return spelling.message(message)
    reading.saw_v03 = True
    try:
        fields = _message_fields(message)
    except KeyError:
        fields = _message_fields({**_OPTIONAL_KEYS, **camel_cased(message)})
    message_id, old_parts, context_id, task_id, metadata, extensions, references = fields

    result: Json = {"messageId": message_id, "role": role} if message_id != "" else {"role": role}
    if context_id is not None:
        result["contextId"] = context_id
    if task_id is not None:
        result["taskId"] = task_id
    if old_parts:
        result["parts"] = new_parts = []
        for part in old_parts:
            new_parts.append(parts.to_v10(part, reading))
    if metadata is not None:
        if KEY in metadata:
            _unstow_role(result, metadata)
        else:
            result["metadata"] = None if metadata == {} else metadata
    if extensions is not None:
        result["extensions"] = extensions
    if references is not None:
        result["referenceTaskIds"] = references
    return result


def _unstow_role(message: Json, metadata: Json) -> None:
    rest, extras = unstow(metadata)
    if (number := extras.get("role")) is not None:
        # We stow only a role that 0.3 lacks, and call it `agent`. Anything else is a client's own metadata.
        if message["role"] != "ROLE_AGENT" or number in (1, 2) or not -(2**31) <= number < 2**31:
            rest = metadata
        elif number:
            message["role"] = number
        else:
            del message["role"]
    if rest:
        message["metadata"] = rest


def _message_to_v03(message: Json) -> Json:
    get = message.get
    role = _ROLES_TO_V03.get(get("role"))
    metadata = (get("metadata") or {}) if "metadata" in message else None
    if role is None:
        number = get("role") or 0
        role, metadata = "agent", stow(metadata, {"role": 0 if number == "ROLE_UNSPECIFIED" else int(number)})
    elif metadata and KEY in metadata:
        metadata = stow(metadata, {})
    old_parts = []
    for part in get("parts") or ():
        old_parts.append(parts.to_v03(part))
    return {
        "contextId": get("contextId"),
        "extensions": get("extensions"),
        "kind": "message",
        "messageId": get("messageId", ""),
        "metadata": metadata,
        "parts": old_parts,
        "referenceTaskIds": get("referenceTaskIds"),
        "role": role,
        "taskId": get("taskId"),
    }


def _artifact_to_v10(artifact: Json, reading: Reading) -> Json:
    # An artifact shows its format only in its parts: 1.0 has no `kind`, and leaves out an empty list.
    old_parts = artifact.get("parts")
    if old_parts is None or (
        old_parts and "kind" not in old_parts[0] and not any("kind" in p or "file" in p for p in old_parts)
    ):
        reading.saw_v10 = True
        return spelling.artifact(artifact)
    reading.saw_v03 = True
    if "artifactId" not in artifact:
        artifact = camel_cased(artifact)
    result: Json = {"artifactId": artifact["artifactId"]} if artifact["artifactId"] != "" else {}
    for name in ("name", "description", "extensions"):
        if (value := artifact.get(name)) is not None:
            result[name] = value
    if old_parts:
        result["parts"] = new_parts = []
        for part in old_parts:
            new_parts.append(parts.to_v10(part, reading))
    if (metadata := artifact.get("metadata")) is not None:
        result["metadata"] = None if metadata == {} else metadata
    return result


def _artifact_to_v03(artifact: Json) -> Json:
    get = artifact.get
    return {
        "artifactId": get("artifactId", ""),
        "description": get("description"),
        "extensions": get("extensions"),
        "metadata": (get("metadata") or {}) if "metadata" in artifact else None,
        "name": get("name"),
        "parts": [parts.to_v03(part) for part in get("parts") or ()],
    }
