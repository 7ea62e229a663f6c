"""What each SDK's own reader accepts. The mapping checks no types, so its results are checked here."""

import sys
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from a2a_db.formats import Json
from a2a_db.formats.notes import Note
from a2a_db.formats.numbers import LARGEST_EXACT
from a2a_db.formats.tasks import STATES_TO_V10, TaskJson

# Protobuf parses 100 nested messages. A task takes up to seven, and each object in data three.
MAX_NESTING = 31

_Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]


class _Shape(msgspec.Struct, rename="camel", gc=False):
    pass


class _Part(_Shape, forbid_unknown_fields=True):
    text: str | UnsetType = UNSET
    raw: bytes | UnsetType = UNSET
    url: str | UnsetType = UNSET
    data: Any = UNSET
    metadata: dict[Any, Any] | None = None
    filename: str | None = None
    media_type: str | None = None


class _WithParts(_Shape):
    parts: list[_Part] | None = None
    metadata: dict[Any, Any] | None = None
    extensions: list[str] | None = None


class _Message(_WithParts, forbid_unknown_fields=True):
    message_id: str = ""
    role: Literal["ROLE_UNSPECIFIED", "ROLE_USER", "ROLE_AGENT"] | _Int32 = 0
    context_id: str | None = None
    task_id: str | None = None
    reference_task_ids: list[str] | None = None


class _Artifact(_WithParts, forbid_unknown_fields=True):
    artifact_id: str = ""
    name: str | None = None
    description: str | None = None


class _Status(_Shape):
    message: _Message | None = None


class _Task(_Shape, array_like=True):
    status: _Status
    artifacts: list[_Artifact] | None
    history: list[_Message] | None
    metadata: dict[Any, Any] | None


class _Config(_Shape, forbid_unknown_fields=True):
    id: str = ""
    task_id: str = ""
    tenant: str = ""
    url: str = ""
    token: str = ""
    authentication: dict[Literal["scheme", "credentials"], str] | None = None


def check_task(task: TaskJson, notes: set[Note]) -> bool:
    """Raise unless this is a 1.0 task. Return whether its data is shallow enough for 1.x in any position."""
    shape = _convert(task, _Task)
    payloads = [shape.metadata] if shape.metadata else []
    for holder in (shape.status.message, *(shape.artifacts or ()), *(shape.history or ())):
        if holder is not None:
            if holder.metadata:
                payloads.append(holder.metadata)
            for part in holder.parts or ():
                if (part.text, part.raw, part.url, part.data).count(UNSET) < 3:
                    raise Note.BAD_SHAPE.error()
                if part.data is not UNSET:
                    payloads.append(part.data)
                if part.metadata:
                    payloads.append(part.metadata)
    return _check_values(payloads, 1, notes)


def check_config(config: Json) -> None:
    _convert(config, _Config)


def v03_reads_task(task: TaskJson) -> bool:
    """Whether content that 1.x cannot hold at least has the outline that 0.3 requires."""
    status, artifacts, history, metadata = task
    try:
        messages = [*(history or ()), *filter(None, [status.get("message")])]
        return (
            status["state"] in STATES_TO_V10
            and isinstance(metadata, dict | None)
            and all(message["role"] in ("user", "agent") and "messageId" in message for message in messages)
            and all("artifactId" in artifact for artifact in artifacts or ())
            and all(part["kind"] in part for holder in (*messages, *(artifacts or ())) for part in holder["parts"])
        )
    except (KeyError, TypeError, AttributeError):
        return False


def _convert(value: Any, shape: type[Any]) -> Any:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError:
        raise Note.BAD_SHAPE.error() from None


def _check_values(values: Iterable[Any], depth: int, notes: set[Note]) -> bool:
    shallow = True
    for value in values:
        kind = type(value)
        if kind is str:
            continue
        if kind is dict or kind is list:
            if depth > MAX_NESTING or not _check_values(value.values() if kind is dict else value, depth + 1, notes):
                shallow = False
        elif kind is int and abs(value) > LARGEST_EXACT:
            if abs(value) > sys.float_info.max:
                raise Note.BAD_NUMBER.error()
            if float(value) != value:
                notes.add(Note.BIG_INTEGER)
    return shallow
