"""The state of one row's reading, and keys as 0.3 accepted them."""

from datetime import timezone, tzinfo

from a2a_db.formats import Json
from a2a_db.formats.notes import Note

_CAMEL_CASE = {
    "artifact_id": "artifactId",
    "context_id": "contextId",
    "media_type": "mediaType",
    "message_id": "messageId",
    "mime_type": "mimeType",
    "reference_task_ids": "referenceTaskIds",
    "task_id": "taskId",
}


class Reading:
    """Collects which formats a row's content was found in, and what had to be repaired."""

    __slots__ = ("notes", "saw_v03", "saw_v10", "zone")

    def __init__(self, zone: tzinfo = timezone.utc) -> None:
        self.zone = zone
        self.notes: set[Note] = set()
        self.saw_v03 = False
        self.saw_v10 = False


def camel_cased(value: Json) -> Json:
    """Both SDKs also accept a field under its snake_case name."""
    return {_CAMEL_CASE.get(key, key): item for key, item in value.items()}
