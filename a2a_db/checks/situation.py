"""What a check is asked about."""

from dataclasses import dataclass, field

from a2a_db.checks.findings import Level
from a2a_db.db.database import Database
from a2a_db.declarations import Additions
from a2a_db.names import Command
from a2a_db.options import BatchOptions
from a2a_db.records.tables import ESSENTIAL, NAMES
from a2a_db.schema.layout import Layout


@dataclass(frozen=True)
class Situation:
    database: Database
    layout: Layout
    # The command that is about to run, or that `check` was asked about. None for `status`, which must stay quick.
    command: Command | None
    options: BatchOptions = field(default_factory=BatchOptions)
    quarantine: bool = False
    # What the revisions hold that expand is to add, or downgrade to remove. None for all of them.
    revisions: Additions | None = None

    @property
    def makes_own_tables(self) -> bool:
        """Whether the command first creates tables of ours that are missing."""
        if self.command in (None, Command.DOWNGRADE, Command.CLEANUP):
            return False
        return not set(NAMES if self.command is Command.EXPAND else ESSENTIAL) <= self.layout.records.present.keys()

    def blocks(self, *commands: Command) -> Level:
        """The level of a finding that stops these commands, and is a warning before any other."""
        return Level.BLOCKER if self.command in commands else Level.WARNING
