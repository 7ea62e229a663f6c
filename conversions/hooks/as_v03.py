"""The SDK's 0.3 objects, changed in place to what a 0.3 instance would have sent."""

from typing import Any

from a2a.compat.v0_3 import types as v03

from a2a_db.conversions.rules import exact_numbers
from a2a_db.formats import Json, numbers

# In 1.0 a stream ends at these as well, and has no `final`.
_WAITING = (v03.TaskState.input_required, v03.TaskState.auth_required)


async def mend(result: Any, store: Any) -> None:
    """`store` is the database store of the task, if it has one."""
    status = getattr(result, "status", None)
    if status and status.timestamp:
        status.timestamp = _like_isoformat(status.timestamp)
    if isinstance(result, v03.TaskStatusUpdateEvent):
        result.final = result.final or result.status.state in _WAITING
    elif isinstance(result, v03.TaskArtifactUpdateEvent):
        result.append, result.last_chunk = result.append or None, result.last_chunk or None

    artifacts = getattr(result, "artifacts", None) or [*filter(None, [getattr(result, "artifact", None)])]
    messages = [result] if isinstance(result, v03.Message) else getattr(result, "history", None) or []
    content = (
        {"message": payloads(status.message)} if status and status.message else {},
        list(map(payloads, artifacts)),
        list(map(payloads, messages)),
        result.metadata,
    )
    numbers.make_whole(content)
    if store is not None and isinstance(result, v03.Task):
        await exact_numbers.restore(store, result.id, content)


def payloads(holder: v03.Message | v03.Artifact) -> Json:
    """The outline of a message or an artifact as JSON. Its data and metadata are the holder's own objects."""
    key = {"messageId": holder.message_id} if isinstance(holder, v03.Message) else {"artifactId": holder.artifact_id}
    parts = [{"metadata": part.root.metadata, "data": getattr(part.root, "data", None)} for part in holder.parts]
    return {**key, "metadata": holder.metadata, "parts": parts}


def _like_isoformat(timestamp: str) -> str:
    """0.3 wrote `+00:00`, and before Python 3.11 a client's `fromisoformat` does not read `Z`."""
    seconds, point, fraction = timestamp.removesuffix("Z").partition(".")
    return f"{seconds}{point}{fraction and fraction.ljust(6, '0')}+00:00" if timestamp.endswith("Z") else timestamp
