"""Finding an agent's card, and reading it as clients of each release do."""

from dataclasses import dataclass
from typing import Any

import httpx

from a2a_db.checks.agents.connection import Address
from a2a_db.checks.findings import Finding, Level

CARD_PATH, OLD_CARD_PATH = "/.well-known/agent-card.json", "/.well-known/agent.json"
JSONRPC, REST = "JSONRPC", "HTTP+JSON"
OFFER_V03 = 'List each of its `supported_interfaces` with protocol_version="0.3.0".'

# What a 0.3 client requires of a card, and of each skill.
_CARD_FIELDS = {
    "name": str,
    "description": str,
    "url": str,
    "version": str,
    "capabilities": dict,
    "defaultInputModes": list,
    "defaultOutputModes": list,
    "skills": list,
}
_SKILL_FIELDS = {"id": str, "name": str, "description": str, "tags": list}


@dataclass(frozen=True)
class Interface:
    transport: str
    url: str

    @property
    def path(self) -> str:
        try:
            return "/" + httpx.URL(self.url).path.lstrip("/")
        except httpx.InvalidURL:
            return "/"


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


@dataclass(frozen=True)
class Card:
    path: str
    fields: dict[str, Any]

    @property
    def old_interfaces(self) -> list[Interface]:
        """Where a 0.3 client would go."""
        first = {"url": self.fields.get("url"), "transport": self.fields.get("preferredTransport") or JSONRPC}
        listed = (first, *_objects(self.fields.get("additionalInterfaces")))
        return [
            Interface(str(each.get("transport")), each["url"]) for each in listed if isinstance(each.get("url"), str)
        ]

    @property
    def new_interfaces(self) -> list[Interface]:
        """Where a 1.x client would go."""
        listed = _objects(self.fields.get("supportedInterfaces"))
        return [Interface(str(each.get("protocolBinding", JSONRPC)), str(each.get("url", ""))) for each in listed]

    @property
    def offers_v10(self) -> bool:
        """A 1.x client speaks 1.0 to any interface that does not say 0.3, also to one that says nothing."""
        listed = _objects(self.fields.get("supportedInterfaces"))
        return any(not str(each.get("protocolVersion")).startswith("0.3") for each in listed)

    @property
    def offers(self) -> set[str]:
        """The capabilities and transports on which a client that keeps this card relies."""
        given = self.fields.get("capabilities")
        capabilities = given if isinstance(given, dict) else {}
        flags = {
            "streaming": capabilities.get("streaming"),
            "push notifications": capabilities.get("pushNotifications"),
            "an extended card": capabilities.get("extendedAgentCard")
            or self.fields.get("supportsAuthenticatedExtendedCard"),
        }
        return {
            *(name for name, offered in flags.items() if offered),
            *(f"the extension {each.get('uri')}" for each in _objects(capabilities.get("extensions"))),
            *(f"the transport {each.transport}" for each in (*self.old_interfaces, *self.new_interfaces)),
        }

    def lacks_for_v03(self) -> list[str]:
        """The fields without which a 0.3 client refuses the card."""
        missing = [name for name, kind in _CARD_FIELDS.items() if not isinstance(self.fields.get(name), kind)]
        for skill in _objects(self.fields.get("skills")):
            missing += [
                f"a skill's {name}" for name, kind in _SKILL_FIELDS.items() if not isinstance(skill.get(name), kind)
            ]
        schemes = self.fields.get("securitySchemes")
        if isinstance(schemes, dict) and any("type" not in each for each in _objects(list(schemes.values()))):
            missing.append("a security scheme's type")
        return list(dict.fromkeys(missing))


def unreadable_by_v03(address: Address, card: Card, level: Level) -> list[Finding]:
    if not (missing := card.lacks_for_v03()):
        return []
    message = f"A 0.3 client cannot read the card of {address.shown}, which lacks {', '.join(missing)}."
    return [Finding(level, "card-unreadable", message, OFFER_V03)]


async def card_at(address: Address, path: str) -> Card | None:
    answer = await address.ask(path)
    found = answer.body if answer.status == httpx.codes.OK else None
    is_card = found and "name" in found and not found.keys().isdisjoint(("url", "supportedInterfaces", "skills"))
    return Card(path, found) if found and is_card else None


async def find_card(address: Address, card_path: str | None) -> Card | None:
    """The URL may be the agent's base, its card, or an endpoint under a base."""
    named = address.url.path
    paths = [named.rstrip("/") + CARD_PATH, named.rstrip("/") + OLD_CARD_PATH, named, CARD_PATH, OLD_CARD_PATH]
    if card_path:
        paths = ["/" + card_path.lstrip("/")]
    elif named.endswith(".json"):
        paths = [named]
    for path in dict.fromkeys(paths):
        if card := await card_at(address, path):
            return card
    return None
