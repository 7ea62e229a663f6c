"""A cancel that is saved from an out-of-date copy of its task, joined with the stored task, in the 1.0 format."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from a2a_db.formats import Json
from a2a_db.formats.tasks import FINISHED, TaskJson

CANCELED = "TASK_STATE_CANCELED"


def joined(cancel: TaskJson, stored: TaskJson) -> TaskJson:
    """The task to store. It has every message and artifact of both, unless the stored task has already finished."""
    status, artifacts, history, metadata = cancel
    stored_status, stored_artifacts, stored_history, stored_metadata = stored
    if stored_status == status:
        # This very cancel is already stored, so the application is changing the task on purpose.
        return cancel
    if stored_status.get("state") in FINISHED - {CANCELED}:
        return stored

    messages = list(stored_history or ())
    last_word, own_word = stored_status.get("message"), status.get("message")
    if last_word and _id(last_word) != (own_word and _id(own_word)):
        messages.append(last_word)
    if own_word and any(_id(message) == _id(own_word) != "" for message in messages):
        status = {key: value for key, value in status.items() if key != "message"}
    all_messages = [*messages, *_missing(history or [], messages, "messageId")]

    # The cancel may itself have added a chunk to an artifact.
    own = {artifact.get("artifactId"): artifact for artifact in artifacts or ()}
    kept = [max(found, own.get(found.get("artifactId"), found), key=_length) for found in stored_artifacts or ()]
    all_artifacts = [*kept, *_missing(artifacts or [], kept, "artifactId")]

    # Of two values for one key, the cancel's is the newer only if it has seen every message.
    older, newer = (
        (stored_metadata, metadata) if len(all_messages) == len(history or ()) else (metadata, stored_metadata)
    )
    return status, all_artifacts, all_messages, {**(older or {}), **(newer or {})} or None


def _id(message: Json) -> Any:
    return message.get("messageId", "")


def _length(artifact: Json) -> int:
    return len(artifact.get("parts", ()))


def _missing(items: list[Json], known: list[Json], key: str) -> Iterator[Json]:
    """Ids are counted, because nothing makes a client keep them unique."""
    left = Counter(item.get(key) for item in known)
    for item in items:
        left[item.get(key)] -= 1
        if left[item.get(key)] < 0:
            yield item
