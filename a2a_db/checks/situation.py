"""What a check is asked about."""

from dataclasses import dataclass, field

from a2a_db.checks.findings import Level
from a2a_db.db.database import Database
from a2a_db.declarations import Additions
from a2a_db.names import Command
from a2a_db.options import BatchOptions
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

    def blocks(self, *commands: Command) -> Level:
        """The level of a finding that stops these commands, and is a warning before any other."""
        return Level.BLOCKER if self.command in commands else Level.WARNING
