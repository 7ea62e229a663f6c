"""What the codemod reports."""

from dataclasses import dataclass
from enum import Enum


class Topic(Enum):
    """Why a place needs a person. Each value is the heading of its section in docs/codemod.md."""

    REMOVED = "removed-names"
    SIGNATURE = "changed-signatures"
    PYDANTIC = "pydantic-calls"
    PRESENCE = "none-and-missing-fields"
    ASSIGNMENT = "assigning-to-fields"
    VALUE = "fields-and-values"
    CARD = "the-card"
    APPLICATION = "the-application"
    STORES = "stores-and-the-sender"
    STREAMING = "streaming-rules"
    CLIENT = "client-code"
    FRAMEWORK = "frameworks"
    PIN = "pinned-releases"
    UNREADABLE = "unreadable-files"


@dataclass(frozen=True, order=True)
class Place:
    """A place that needs a person."""

    file: str
    line: int
    code: str
    reason: str
    docs: str

    @classmethod
    def at(cls, file: str, line: int, topic: Topic, reason: str) -> "Place":
        return cls(file, line, topic.value, reason, f"docs/codemod.md#{topic.value}")


@dataclass(frozen=True)
class Change:
    file: str
    diff: str


@dataclass(kw_only=True)
class Codemod:
    written: bool
    # Python files that were found, whether or not they mention a2a.
    files: int
    changes: list[Change]
    places: list[Place]
    next_step: str

    @property
    def exit_code(self) -> int:
        return 4 if self.places else 0
