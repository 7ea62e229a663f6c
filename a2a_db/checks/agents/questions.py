"""Asking an instance for a task, in the words of either release. That only reads, and shows what it really speaks."""

import uuid
from dataclasses import dataclass
from enum import Enum
from typing import Any

import httpx

from a2a_db.checks.agents.card import CARD_PATH, JSONRPC, OLD_CARD_PATH, REST, Card
from a2a_db.checks.agents.connection import Address, Answer, NoAnswerError

_V10 = {"A2A-Version": "1.0"}
# JSON-RPC's own errors, and A2A's.
_INVALID_REQUEST, _METHOD_NOT_FOUND, _INTERNAL_ERROR = -32600, -32601, -32603
_TASK_NOT_FOUND, _EXTENSION_REQUIRED, _VERSION_NOT_SUPPORTED = -32001, -32008, -32009


class Reply(Enum):
    FOUND = "found"
    NOT_FOUND = "not found"
    # It knows the question, and could not answer it.
    FAILED = "failed"
    NOT_UNDERSTOOD = "not understood"


@dataclass(frozen=True)
class Endpoint:
    address: Address
    transport: str
    path: str

    async def get_task(self, task_id: str, *, v10: bool) -> tuple[Reply | None, dict[str, Any]]:
        """The reply and the task. No reply means that what answers at this path is not an A2A endpoint."""
        headers = _V10 if v10 else {}
        if self.transport == REST:
            path = f"{self.path.rstrip('/')}{'' if v10 else '/v1'}/tasks/{task_id}"
            return _of_rest(await self.address.ask(path, headers=headers))
        request = {"jsonrpc": "2.0", "id": 1, "method": "GetTask" if v10 else "tasks/get", "params": {"id": task_id}}
        return _of_jsonrpc(await self.address.ask(self.path, body=request, headers=headers))

    async def probe(self, *, v10: bool) -> Reply | None:
        """Asks for a task that does not exist."""
        return (await self.get_task(str(uuid.uuid4()), v10=v10))[0]


def _of_jsonrpc(answer: Answer) -> tuple[Reply | None, dict[str, Any]]:
    result, error = (answer.body or {}).get("result"), (answer.body or {}).get("error")
    if isinstance(result, dict) and "status" in result:
        return Reply.FOUND, result
    code = error.get("code") if isinstance(error, dict) else None
    if code == _TASK_NOT_FOUND:
        return Reply.NOT_FOUND, {}
    if code in (_INVALID_REQUEST, _METHOD_NOT_FOUND, _VERSION_NOT_SUPPORTED):
        return Reply.NOT_UNDERSTOOD, {}
    return (Reply.FAILED if code in (_INTERNAL_ERROR, _EXTENSION_REQUIRED) else None), {}


def _of_rest(answer: Answer) -> tuple[Reply | None, dict[str, Any]]:
    body = answer.body or {}
    if answer.status == httpx.codes.OK and "status" in body and "id" in body:
        return Reply.FOUND, body
    # 0.3 answers {"message": ...}, and 1.x {"error": {"message": ...}}. A path that nothing serves has neither.
    error = body.get("error", body)
    if not isinstance(error, dict) or "message" not in error:
        return None, {}
    if answer.status == httpx.codes.NOT_FOUND:
        return (Reply.NOT_FOUND if "task" in str(error["message"]).lower() else None), {}
    return (Reply.NOT_UNDERSTOOD if answer.status == httpx.codes.BAD_REQUEST else Reply.FAILED), {}


def _paths(address: Address, card: Card | None, transport: str) -> list[str]:
    """A card gives the public URL, which may be a load balancer's, so only its path is tried at this address."""
    named = address.url.path
    base = named.removesuffix(CARD_PATH).removesuffix(OLD_CARD_PATH).rstrip("/")
    interfaces = [*card.new_interfaces, *card.old_interfaces] if card else []
    offered = [each.path for each in interfaces if each.transport == transport]
    # Under a base, the same path at the root may be another agent's.
    under_base = [path for path in offered if path.startswith(base)] + [base + path for path in offered]
    return list(dict.fromkeys([*under_base, *([base] if base else []), f"{base}/", *offered]))


async def endpoint_of(address: Address, card: Card | None, transport: str) -> tuple[Endpoint, bool] | None:
    """Where an instance serves a transport, and whether it understands 1.0 there."""
    for path in _paths(address, card, transport):
        endpoint = Endpoint(address, transport, path)
        reply = await endpoint.probe(v10=True)
        if reply is not None:
            return endpoint, reply is not Reply.NOT_UNDERSTOOD
        if transport == REST and await endpoint.probe(v10=False) is not None:
            return endpoint, False
    return None


def http_transports(card: Card | None) -> list[str]:
    offered = {each.transport for each in (*card.new_interfaces, *card.old_interfaces)} if card else set()
    return [transport for transport in (JSONRPC, REST) if transport in offered or not offered]


async def speaks_v10(address: Address, card: Card | None) -> bool | None:
    """None if the agent offers no transport that can be asked."""
    transports = http_transports(card)
    for transport in transports:
        if found := await endpoint_of(address, card, transport):
            return found[1]
    if not transports:
        return None
    if card is None:
        raise NoAnswerError(
            "it serves no agent card and no A2A endpoint there", "Correct --agent, or give --card-path."
        )
    raise NoAnswerError("it serves a card, but no A2A endpoint at the card's path", "Give --agent the endpoint's URL.")
