"""Options of the commands that work through rows. Importing this loads no database library."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timezone, tzinfo

from a2a_db.names import QUIET_PERIOD

# Called now and then with what is being done, how many rows are done, and how many there are.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class BatchOptions:
    """How to walk the rows. `workers=None` picks a number; an engine, unlike a URL, always gets one."""

    dry_run: bool = False
    workers: int | None = None
    max_rate: float | None = None
    max_replica_lag: float | None = None
    replica_urls: Sequence[str] = field(default=(), repr=False)
    encryption_keys: Sequence[str | bytes] = field(default=(), repr=False)
    assume_timezone: tzinfo = timezone.utc
    progress: Progress | None = field(default=None, repr=False)
    allow_triggers: bool = False


@dataclass(frozen=True)
class AgentAccess:
    """How to reach the agents that a gate asks: a login, a private authority, and a card at a path of its own."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    ca_file: str | None = None
    card_path: str | None = None


@dataclass(frozen=True)
class GateOptions:
    """What to make sure of before writers are switched. `confirm` is asked the question that `yes` skips."""

    quiet_period: float = QUIET_PERIOD
    agents: Sequence[str] = field(default=(), repr=False)
    yes: bool = False
    confirm: Callable[[str], bool] | None = None
    access: AgentAccess = field(default_factory=AgentAccess)
