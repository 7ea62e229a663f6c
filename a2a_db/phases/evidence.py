"""What a run has learned about the instances. It can be added to, and never taken from."""

from dataclasses import dataclass

from a2a_db.checks.findings import Finding


@dataclass(frozen=True)
class Evidence:
    # A real 0.3 instance has shown itself.
    of_v03: tuple[Finding, ...] = ()
    # A 1.x instance still writes the format that the run is leaving.
    of_unswitched: tuple[Finding, ...] = ()
    # An agent's answer, or its silence, leaves open what it is. That stops a run, but proves nothing.
    doubts: tuple[Finding, ...] = ()

    def __add__(self, more: "Evidence") -> "Evidence":
        return Evidence(self.of_v03 + more.of_v03, self.of_unswitched + more.of_unswitched, self.doubts + more.doubts)

    @property
    def findings(self) -> list[Finding]:
        return [*self.of_v03, *self.of_unswitched, *self.doubts]
