"""`a2a-db check deploy`"""

from collections.abc import Sequence

from a2a_db.checks import agents, fleet, row_security, schema
from a2a_db.checks.deploy import writers
from a2a_db.checks.deploy.canary import Canary
from a2a_db.checks.deploy.findings import untested
from a2a_db.checks.deploy.old_tasks import OldTasks
from a2a_db.checks.findings import Finding, Level, blockers, worst_first
from a2a_db.checks.readiness import NOT_EXPANDED
from a2a_db.checks.situation import Situation
from a2a_db.commands.check import Check
from a2a_db.db.connecting import connect
from a2a_db.db.target import Target
from a2a_db.errors import UsageError
from a2a_db.names import Phase
from a2a_db.options import BatchOptions, GateOptions
from a2a_db.schema import inspection
from a2a_db.schema.phase import current_phase

STEP = "deploy"


async def check_deploy(
    target: Target, gate: GateOptions, old_agents: Sequence[str] = (), options: BatchOptions | None = None
) -> Check:
    """Say whether the instances in `gate.agents` are safe to put beside 0.3. They are sent only reads."""
    if not gate.agents:
        raise UsageError("`check deploy` needs the new instance's address: --agent URL.")
    async with connect(target) as database:
        layout = await inspection.load(database)
        phase = await current_phase(database, layout)
        if phase is None:
            # A 1.x store that is asked anything creates the tables that it misses, so none is asked yet.
            findings = [NOT_EXPANDED]
        else:
            findings = await _examine(
                Situation(database, layout, None, options or BatchOptions()), phase, gate, old_agents
            )
        findings = worst_first(dict.fromkeys(findings))
        safe = not blockers(findings)
        advice = "Give it traffic, and deploy the rest." if safe else "Clear the blockers, and check again."
        return Check(database.address, STEP, phase, safe, findings, {}, advice)


async def _examine(situation: Situation, phase: Phase, gate: GateOptions, old_agents: Sequence[str]) -> list[Finding]:
    database, layout = situation.database, situation.layout
    canary = Canary(gate.access, await OldTasks.pick(database, layout), v03_may_be_live=not phase.writes_v10)
    findings = await agents.ask_each(old_agents, gate.access, canary.read_old_card)
    findings += await agents.ask_each(gate.agents, gate.access, canary.examine)
    # Only now, because a store reports itself when it serves a request.
    if canary.v03_may_be_live:
        findings += [finding async for finding in writers.beside_v03(database, layout)]
    for check in (row_security.hides_rows, fleet.old_sdk, schema.agent_privileges, writers.sender):
        findings += [finding async for finding in check(situation)]
    if phase is Phase.EXPANDED:
        message = "The rows are not prepared for 1.x, so its lists leave out or misplace old tasks."
        findings.append(Finding(Level.WARNING, "not-migrated", message, "Run `a2a-db migrate`."))
    if not old_agents and canary.v03_may_be_live:
        findings.append(untested("whether the card offers the same as the old agent's.", "Give --old-agent."))
    return [*findings, untested("messages, streams and webhooks, which would write.", "Try those with a 0.3 client.")]
