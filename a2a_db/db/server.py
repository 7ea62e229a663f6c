"""What an engine can tell about the server, and about other things that a change of the schema would affect."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto

from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo


class Need(Flag):
    """What a command does to a table, or beside it."""

    READ = auto()
    UPDATE = auto()
    INSERT_AND_DELETE = auto()
    ALTER = auto()
    CREATE = auto()
    DROP = auto()
    ALL = READ | UPDATE | INSERT_AND_DELETE | ALTER | CREATE | DROP


@dataclass(frozen=True)
class Obstacle:
    """Two whole sentences."""

    cause: str
    remedy: str


class Server(ABC):
    @abstractmethod
    async def read_only(self, session: Session) -> str | None:
        """Why nothing may be written here, if that is so."""

    @abstractmethod
    async def dependents(self, session: Session, table: TableInfo, columns: Sequence[str] | None) -> list[str]:
        """The users' objects that would stop, or break with, the dropping of these columns or (None) of the table."""

    async def missing_privileges(self, session: Session, table: TableInfo, need: Need) -> list[str]:
        """The statements that would grant this role what it lacks."""
        return []

    async def unfit_setting(self, session: Session) -> Obstacle | None:
        """A setting of the database under which no command can work."""
        return None

    def unfit_table(self, table: TableInfo, key: Sequence[str]) -> Obstacle | None:
        for name in key:
            if name in table.columns and not table.columns[name].is_text:
                return Obstacle(
                    f"{table.name}.{name} has the type {table.columns[name].type}, where the SDK's tables have text.",
                    "Change it to VARCHAR(36), as the SDK's own stores need it.",
                )
        return None

    def no_online_change(self, table: TableInfo) -> Obstacle | None:
        """What keeps the server from adding or dropping a column beside traffic."""
        return None

    async def publications(self, session: Session, table: TableInfo) -> list[str]:
        """The logical replications that would send a new column of `table` to their subscribers."""
        return []

    async def publications_of_all(self, session: Session, schema: str | None) -> list[str]:
        """The logical replications that would take in a new table."""
        return []

    async def subscriptions(self, session: Session, table: TableInfo) -> list[str]:
        """The logical replications that write to `table`."""
        return []

    async def build_limit(self, session: Session) -> tuple[str, float] | None:
        """A timeout that an index build cannot be freed of: its name and its seconds."""
        return None
