"""Every check. `check` and `status` print what they find, and a command stops at it before its first write."""

from collections.abc import AsyncIterator, Callable

from a2a_db.checks import (
    encoded_twice,
    encrypted,
    fleet,
    live_saves,
    neighbours,
    readiness,
    row_security,
    schema,
    schema_changes,
    server,
    user_tables,
    webhooks,
)
from a2a_db.checks.findings import Finding, GateRefusedError, blinded, lasting_blockers
from a2a_db.checks.situation import Situation

Check = Callable[[Situation], AsyncIterator[Finding]]

CHECKS: list[Check] = [
    # The server and the role
    server.fitness,
    server.read_only,
    server.privileges,
    server.long_transactions,
    # What a change of the schema would do
    schema_changes.online,
    schema_changes.lock_queue,
    schema_changes.index_builds,
    schema_changes.logical_replication,
    schema_changes.dependents,
    schema_changes.galera,
    # The SDK's tables and ours
    schema.stamp_and_columns,
    schema.agent_privileges,
    readiness.expanded,
    schema.phase_and_guard,
    readiness.guard_in_the_way,
    readiness.step_abandoned,
    # What users have added to them
    user_tables.attachments,
    row_security.hides_rows,
    # What a batch would do to live saves, and to replicas
    live_saves.isolation,
    live_saves.replica_lag,
    neighbours.other_agents,
    # The running instances
    fleet.old_sdk,
    # The rows
    encrypted.key,
]

# These read every push config or original and block no command, so only `check` asks them.
FULL_READS: list[Check] = [webhooks.expecting_v03, encoded_twice.files]


async def find(situation: Situation) -> list[Finding]:
    findings: list[Finding] = []
    for check in CHECKS:
        findings += [finding async for finding in check(situation)]
        if blinded(findings):
            break
    return findings


async def read_in_full(situation: Situation) -> list[Finding]:
    return [finding for check in FULL_READS async for finding in check(situation)]


async def require(situation: Situation) -> list[Finding]:
    """Refuse if anything blocks the command. Otherwise return what was found."""
    findings = await find(situation)
    if lasting := lasting_blockers(findings):
        raise GateRefusedError(lasting, "Nothing was changed.")
    return findings
