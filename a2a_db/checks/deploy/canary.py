"""What one instance on 1.x is asked. All of it only reads."""

from dataclasses import dataclass, field

from a2a_db.checks.agents import OLD_CARD
from a2a_db.checks.agents.card import JSONRPC, REST, Card, find_card
from a2a_db.checks.agents.connection import Address, NoAnswerError
from a2a_db.checks.agents.questions import Endpoint, Reply, endpoint_of, speaks_v10
from a2a_db.checks.deploy import cards
from a2a_db.checks.deploy.findings import untested
from a2a_db.checks.deploy.old_tasks import OldTasks
from a2a_db.checks.findings import Finding, Level
from a2a_db.options import AgentAccess


@dataclass
class Canary:
    """The questions for each address of the new agent."""

    access: AgentAccess
    old_tasks: OldTasks
    v03_may_be_live: bool
    old_cards: list[Card] = field(default_factory=list)

    async def read_old_card(self, address: Address) -> list[Finding]:
        if (card := await find_card(address, self.access.card_path)) is None:
            raise NoAnswerError("it serves no agent card there", "Correct --old-agent, or give --card-path.")
        self.old_cards.append(card)
        return []

    async def examine(self, address: Address) -> list[Finding]:
        card = await find_card(address, self.access.card_path)
        if await speaks_v10(address, card) is False:
            message = f"{address.shown} does not understand a 1.0 request, so it runs 0.3."
            return [Finding(Level.BLOCKER, OLD_CARD, message, "Give --agent the address of the new instance.")]
        findings = await cards.examine(address, card, self.old_cards, v03_may_be_live=self.v03_may_be_live)
        offered = [each.transport for each in (card.old_interfaces or card.new_interfaces)] if card else [JSONRPC]
        for transport in dict.fromkeys(offered):
            if transport not in (JSONRPC, REST):
                findings.append(
                    untested(f"{address.shown} was not asked over {transport}.", "Try it with a 0.3 client.")
                )
            elif found := await endpoint_of(address, card, transport):
                findings += await self._as_old_client(found[0])
            else:
                findings.append(_no_v03(address, transport, "serves no endpoint for"))
        return findings

    async def _as_old_client(self, endpoint: Endpoint) -> list[Finding]:
        reply = await endpoint.probe(v10=False)
        if reply is Reply.NOT_FOUND:
            return await self.old_tasks.compare(endpoint)
        if reply is Reply.FAILED:
            message = f"{endpoint.address.shown} fails when it is asked for a task over {endpoint.transport}."
            return [Finding(Level.BLOCKER, "agent-fails", message, "See its log, and check its database settings.")]
        return [_no_v03(endpoint.address, endpoint.transport, "does not answer")]


def _no_v03(address: Address, transport: str, what: str) -> Finding:
    message = f"{address.shown} {what} a 0.3 request over {transport}."
    return Finding(Level.BLOCKER, "no-0.3-answer", message, "Make its routes with enable_v0_3_compat=True.")
