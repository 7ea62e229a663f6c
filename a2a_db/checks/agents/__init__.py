"""Asking each instance which release it runs. An idle 0.3 instance gives no other sign."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

import httpx

from a2a_db.checks.agents.card import find_card, unreadable_by_v03
from a2a_db.checks.agents.connection import Address, NoAnswerError, addresses, client_for, parse, shown_as
from a2a_db.checks.agents.questions import speaks_v10
from a2a_db.checks.findings import Finding, Level
from a2a_db.options import AgentAccess

OLD_CARD = "agent-on-0.3"
UNTESTED = "agent-untested"

Question = Callable[[Address], Awaitable[list[Finding]]]


async def ask_each(urls: Sequence[str], access: AgentAccess, question: Question) -> list[Finding]:
    """What a question finds at every address behind `urls`, and a blocker for each that does not answer."""

    async def at_address(address: Address) -> list[Finding]:
        try:
            return await question(address)
        except NoAnswerError as error:
            return [error.finding(address.shown)]

    async def at_host(client: httpx.AsyncClient, url: httpx.URL) -> list[list[Finding]]:
        try:
            return await asyncio.gather(*map(at_address, await addresses(client, url)))
        except NoAnswerError as error:
            return [[error.finding(shown_as(url))]]

    if not (parsed := [parse(text) for text in urls]):
        return []
    async with client_for(access) as client:
        hosts = await asyncio.gather(*(at_host(client, url) for url in parsed))
    return [finding for host in hosts for findings in host for finding in findings]


async def ask(urls: Sequence[str], access: AgentAccess) -> list[Finding]:
    """A finding for every address behind `urls` that runs 0.3, or does not show that it runs 1.x."""

    async def release(address: Address) -> list[Finding]:
        card = await find_card(address, access.card_path)
        is_new = await speaks_v10(address, card)
        if is_new is None and card and card.new_interfaces:
            message = f"{address.shown} offers neither JSON-RPC nor REST, so only its card shows that it runs 1.x."
            return [Finding(Level.WARNING, UNTESTED, message, "Make sure of its release in another way.")]
        if is_new:
            return unreadable_by_v03(address, card, Level.WARNING) if card else []
        sign = "serves a 0.3 agent card" if is_new is None else "does not understand a 1.0 request, so it runs 0.3"
        return [Finding(Level.BLOCKER, OLD_CARD, f"{address.shown} {sign}.", "Finish the deploy of 1.x.")]

    return await ask_each(urls, access, release)
