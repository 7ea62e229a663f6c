"""Every command as an async function. Each takes a `Target`, and returns what `--json` prints."""

from a2a_db.checks.findings import GateRefusedError
from a2a_db.commands.check import check
from a2a_db.commands.check_deploy import check_deploy
from a2a_db.commands.cleanup import cleanup
from a2a_db.commands.contract import contract
from a2a_db.commands.current import current
from a2a_db.commands.downgrade import downgrade, downgrade_script
from a2a_db.commands.expand import expand, expand_script
from a2a_db.commands.exports import export_originals, export_owners
from a2a_db.commands.history import history
from a2a_db.commands.migrate import migrate
from a2a_db.commands.originals import list_originals, purge_originals, restore_originals, show_originals
from a2a_db.commands.overview import status_of_all
from a2a_db.commands.owners import assign_owners, count_owners
from a2a_db.commands.rollback import rollback
from a2a_db.commands.status import status
from a2a_db.db.target import Target
from a2a_db.errors import A2ADBError, NotSafeError, UsageError
from a2a_db.names import Tables
from a2a_db.options import AgentAccess, BatchOptions, GateOptions

__all__ = [
    "A2ADBError",
    "AgentAccess",
    "BatchOptions",
    "GateOptions",
    "GateRefusedError",
    "NotSafeError",
    "Tables",
    "Target",
    "UsageError",
    "assign_owners",
    "check",
    "check_deploy",
    "cleanup",
    "contract",
    "count_owners",
    "current",
    "downgrade",
    "downgrade_script",
    "expand",
    "expand_script",
    "export_originals",
    "export_owners",
    "history",
    "list_originals",
    "migrate",
    "purge_originals",
    "restore_originals",
    "rollback",
    "show_originals",
    "status",
    "status_of_all",
]
