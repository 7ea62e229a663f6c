"""Every way in which the phase can move. Nothing here touches a database."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from a2a_db.names import Phase


@dataclass(frozen=True)
class Standing:
    """A phase, and when it was entered. The time tells one stay in a phase from a later one."""

    phase: Phase
    # None if nothing is recorded yet, as after the SDK's tool.
    since: datetime | None = None

    def continues(self, earlier: "Standing") -> bool:
        return self.phase is earlier.phase and earlier.since in (None, self.since)


class Event(Enum):
    """The values are the wording of the table in the docs."""

    MIGRATE_ENDS = "`migrate` finishes"
    CONTRACT_BEGINS = "`contract` passes its first gate"
    CONTRACT_WITHDRAWS = "`contract` finds a 1.x instance that has not switched"
    CONTRACT_ENDS = "`contract` finishes"
    V03_APPEARS = "`contract` finds a 0.3 instance before the move is complete"
    CONTRACT_UNDONE = "`contract` has then converted the rows back, and had begun in `expanded`"
    ROLLBACK_BEGINS = "`rollback` is confirmed"
    ROLLBACK_WITHDRAWS = "`rollback` finds an instance that has not switched, and no sign of 0.3"
    ROLLBACK_ENDS = "`rollback` finishes, or `contract` has converted the rows back"


@dataclass(frozen=True)
class Transition:
    sources: tuple[Phase, ...]
    # None takes back the run's own switch, which it may do only while no run has begun to convert rows.
    target: Phase | None
    # Whether it rests on what the run has seen, and so lapses when another run moves the phase.
    lapses: bool = True


_V10 = (Phase.CONTRACTING, Phase.CONTRACTED)

TRANSITIONS = {
    Event.MIGRATE_ENDS: Transition((Phase.EXPANDED,), Phase.COMPAT, lapses=False),
    Event.CONTRACT_BEGINS: Transition((Phase.EXPANDED, Phase.COMPAT, Phase.ROLLING_BACK), Phase.CONTRACTING),
    Event.CONTRACT_WITHDRAWS: Transition((Phase.CONTRACTING,), None),
    Event.CONTRACT_ENDS: Transition((Phase.CONTRACTING,), Phase.CONTRACTED),
    # Entering `rolling-back` anew keeps a rollback that is under way from withdrawing.
    Event.V03_APPEARS: Transition((*_V10, Phase.ROLLING_BACK), Phase.ROLLING_BACK, lapses=False),
    Event.CONTRACT_UNDONE: Transition((Phase.ROLLING_BACK,), Phase.EXPANDED),
    Event.ROLLBACK_BEGINS: Transition(_V10, Phase.ROLLING_BACK, lapses=False),
    Event.ROLLBACK_WITHDRAWS: Transition((Phase.ROLLING_BACK,), None),
    Event.ROLLBACK_ENDS: Transition((Phase.ROLLING_BACK,), Phase.COMPAT),
}


@dataclass(frozen=True)
class Request:
    """An event, with what the run that reports it knows."""

    event: Event
    seen: Standing | None = None
    # The phase that this run switched away from, if it made the switch itself.
    origin: Phase | None = None


@dataclass(frozen=True)
class Move:
    before: Standing
    after: Standing

    @property
    def made(self) -> bool:
        return self.before != self.after


def decide(request: Request, now: Standing, *, converting: bool = False) -> Phase | None:
    """The phase to enter, or None to stay. `converting` is whether any run has begun on the rows in this stay."""
    transition = TRANSITIONS[request.event]
    if now.phase not in transition.sources:
        return None
    if transition.lapses and not (request.seen and now.continues(request.seen)):
        return None
    if transition.target is None:
        return None if converting else request.origin
    return transition.target
