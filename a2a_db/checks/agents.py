"""Asking each instance for its agent card, the only sign that an idle 0.3 instance gives."""

import asyncio
import json
import socket
from collections.abc import Sequence

import httpx

from a2a_db.checks.findings import Finding, Level
from a2a_db.errors import UsageError

OLD_CARD = "agent-on-0.3"

_CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
_TIMEOUT = 5.0
_LARGEST_CARD = 2**20


def parse(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text if "://" in text else f"http://{text}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError("--agent takes the URL of an agent or of its card, such as http://agent.internal:8000.")
    return url


async def ask(urls: Sequence[str]) -> list[Finding]:
    """A finding for every address behind `urls` that serves a 0.3 card, or no card."""
    answers = await asyncio.gather(*(_ask_host(url) for url in [parse(text) for text in urls]))
    return [finding for findings in answers for finding in findings]


async def _ask_host(url: httpx.URL) -> list[Finding]:
    shown = f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return [_silent(shown, "its name does not resolve")]
    addresses = sorted({str(entry[4][0]) for entry in found})
    answers = await asyncio.gather(
        *(_ask_address(url, a, shown if a == url.host else f"{shown} at {a}") for a in addresses)
    )
    return [answer for answer in answers if answer]


async def _ask_address(url: httpx.URL, address: str, shown: str) -> Finding | None:
    try:
        card = await asyncio.wait_for(_fetch_card(url, address), _TIMEOUT)
    except (httpx.HTTPError, asyncio.TimeoutError) as error:
        status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
        return _silent(shown, f"HTTP {status}" if status else type(error).__name__)
    except (ValueError, RecursionError):
        card = None
    if not isinstance(card, dict) or "name" not in card:
        return _silent(shown, "the answer is not an agent card")
    # A 1.x card that offers a 0.3 interface has all the old fields too, so only this one tells.
    if card.get("supportedInterfaces"):
        return None
    return Finding(Level.BLOCKER, OLD_CARD, f"{shown} serves a 0.3 agent card.", "Finish the deploy of 1.x.")


async def _fetch_card(url: httpx.URL, address: str) -> object:
    paths = [url.path] if url.path.endswith(".json") else [url.path.rstrip("/") + path for path in _CARD_PATHS]
    # With a proxy or a redirect, the answer might not come from this address.
    async with httpx.AsyncClient(transport=httpx.AsyncHTTPTransport(), trust_env=False, timeout=_TIMEOUT) as client:
        for path in paths:
            request = url.copy_with(host=address, path=path)
            as_named = {"headers": {"Host": url.netloc.decode()}, "extensions": {"sni_hostname": url.host}}
            async with client.stream("GET", request, **as_named) as response:  # type: ignore[arg-type]
                if response.status_code == httpx.codes.NOT_FOUND and path != paths[-1]:
                    continue
                response.raise_for_status()
                body = bytearray()
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > _LARGEST_CARD:
                        return None
                return json.loads(body)
    return None


def _silent(shown: str, why: str) -> Finding:
    return Finding(
        Level.BLOCKER,
        "agent-silent",
        f"{shown} did not answer with its card ({why}), so its release is unknown.",
        "Bring it up, or correct --agent.",
    )
