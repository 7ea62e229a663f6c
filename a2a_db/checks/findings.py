"""One thing that an operator should know, with its remedy."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from a2a_db.errors import NotSafeError


class Level(str, Enum):
    BLOCKER = "blocker"
    WARNING = "warning"
    INFO = "info"


@dataclass(frozen=True)
class Finding:
    level: Level
    code: str
    message: str
    remedy: str


class Passing(Finding):
    """A hindrance that ends by itself. `check` reports it, and a command waits for it up to the deadline."""


class Blinding(Finding):
    """The rows cannot be read here. Later checks are left out, since they would fail or mislead."""


class GateRefusedError(NotSafeError):
    def __init__(self, findings: list[Finding], aftermath: str) -> None:
        super().__init__("\n".join([*(f"{f.message} {f.remedy}" for f in findings), aftermath]))
        self.findings = findings


def blockers(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.level is Level.BLOCKER]


def lasting_blockers(findings: Iterable[Finding]) -> list[Finding]:
    """Those that a command does not wait out."""
    return [finding for finding in blockers(findings) if not isinstance(finding, Passing)]


def blinded(findings: Iterable[Finding]) -> bool:
    return any(isinstance(finding, Blinding) for finding in findings)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: list(Level).index(finding.level))
