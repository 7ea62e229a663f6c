"""Names and defaults that are shared with the SDK, or stored in users' databases."""

from dataclasses import dataclass
from enum import Enum

TASKS_TABLE = "tasks"
PUSH_TABLE = "push_notification_configs"
VERSION_TABLE = "a2a_alembic_version"

PLACEHOLDER_OWNER = "legacy_v03_no_user_info"
MAX_OWNER_LENGTH = 255

# Seconds
DEADLINE = 120.0
QUIET_PERIOD = 30.0


class Kind(str, Enum):
    """The SDK's tables, by their default names."""

    TASKS = TASKS_TABLE
    PUSH = PUSH_TABLE
    VERSIONS = "task_versions"
    EVENTS = "task_events"


class Phase(str, Enum):
    EXPANDED = "expanded"
    COMPAT = "compat"
    CONTRACTING = "contracting"
    CONTRACTED = "contracted"
    ROLLING_BACK = "rolling-back"

    @property
    def writes_v10(self) -> bool:
        return self in (Phase.CONTRACTING, Phase.CONTRACTED)


class _Unnamed(str):
    """A default, which can be told from the same name given on purpose."""


@dataclass(frozen=True)
class Tables:
    """The tables of one agent. If `push_configs` is left out, it is the table that the agent was expanded with."""

    tasks: str = TASKS_TABLE
    push_configs: str = _Unnamed(PUSH_TABLE)
    schema: str | None = None

    def name(self, kind: Kind) -> str:
        return {Kind.TASKS: self.tasks, Kind.PUSH: str(self.push_configs)}.get(kind, kind.value)

    @property
    def names_push_table(self) -> bool:
        return not isinstance(self.push_configs, _Unnamed)


PRIMARY_KEYS = {Kind.TASKS: ("id",), Kind.PUSH: ("task_id", "config_id")}
CONTENT = {Kind.TASKS: ("status", "artifacts", "history", "metadata"), Kind.PUSH: ("config_data",)}


class Command(str, Enum):
    """The commands that change something, and that findings are about."""

    EXPAND = "expand"
    MIGRATE = "migrate"
    CONTRACT = "contract"
    ROLLBACK = "rollback"
    DOWNGRADE = "downgrade"
    CLEANUP = "cleanup"
    ASSIGN_OWNERS = "owners assign"


# The commands that `check` can be asked about.
STEPS = tuple(command.value for command in Command if command is not Command.ASSIGN_OWNERS)
