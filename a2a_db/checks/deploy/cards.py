"""The new instance's card. A client keeps the card that it read, and the load balancer picks who answers it."""

from a2a_db.checks.agents.card import CARD_PATH, OFFER_V03, OLD_CARD_PATH, Card, card_at, unreadable_by_v03
from a2a_db.checks.agents.connection import Address, NoAnswerError
from a2a_db.checks.findings import Finding, Level


async def examine(address: Address, card: Card | None, old: list[Card], *, v03_may_be_live: bool) -> list[Finding]:
    if card is None:
        remedy = "Add create_agent_card_routes(card) to its routes, or give --card-path."
        return [Finding(Level.BLOCKER, "card-unreadable", f"{address.shown} serves no agent card.", remedy)]
    findings = unreadable_by_v03(address, card, Level.BLOCKER)
    if card.offers_v10 and v03_may_be_live:
        message = f"The card of {address.shown} offers 1.0, which a client would then also send to 0.3 instances."
        findings.append(Finding(Level.BLOCKER, "card-offers-1.0", message, f"{OFFER_V03} Add 1.0 after `contract`."))
    if old:
        findings += _against_old(address, card, old)
    return findings + await _paths(address, card)


def _against_old(address: Address, card: Card, old: list[Card]) -> list[Finding]:
    findings = []
    if gained := sorted(card.offers - set.intersection(*(each.offers for each in old))):
        message = f"The card of {address.shown} offers {', '.join(gained)}, which the old agent lacks."
        findings.append(Finding(Level.BLOCKER, "card-offers-more", message, "Offer that once the old agent is gone."))
    if lost := sorted(set.union(*(each.offers for each in old)) - card.offers):
        message = f"The card of {address.shown} lacks {', '.join(lost)}, which clients of the old agent may use."
        findings.append(Finding(Level.BLOCKER, "card-offers-less", message, "Offer the same as the old agent."))
    return findings


async def _paths(address: Address, card: Card) -> list[Finding]:
    """0.3 served its card at two paths. Its own clients read the first, and older ones the second."""
    if card.path.endswith(CARD_PATH):
        other, level = card.path.removesuffix(CARD_PATH) + OLD_CARD_PATH, Level.WARNING
    elif card.path.endswith(OLD_CARD_PATH):
        other, level = card.path.removesuffix(OLD_CARD_PATH) + CARD_PATH, Level.BLOCKER
    else:
        return []
    try:
        if await card_at(address, other):
            return []
    except NoAnswerError:
        pass
    message = f"{address.shown} serves no card at {other}, where 0.3 did."
    return [Finding(level, "card-path", message, f'Add create_agent_card_routes(card, card_url="{other}").')]
