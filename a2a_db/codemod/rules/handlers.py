"""The request handler, which now takes the card, and the handler for gRPC."""

from functools import partial

import libcst as cst

from a2a_db.codemod.analysis.nodes import is_name, keyword
from a2a_db.codemod.arguments import with_arguments
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Rewrite
from a2a_db.codemod.rules import cards
from a2a_db.codemod.rules.sharing import Source, hoisted, shared
from a2a_db.codemod.rules.wrappers import UnsureError, given_to


def has_own_queues(rw: Rewrite, handler: cst.Call) -> bool:
    queues = keyword(handler, "queue_manager")
    return queues is not None and rw.kind(queues) != "InMemoryQueueManager" and not is_name(queues, "None")


def keep_answers(rw: Rewrite, call: cst.Call) -> None:
    rw.imports.for_effect("a2a_db.conversions", call, "  # noqa: F401 - keeps the answers to 0.3 clients as they were")


def _handler(rw: Rewrite, value: cst.BaseExpression) -> cst.Call | None:
    origin = rw.scopes.origin(value)
    return origin if isinstance(origin, cst.Call) and rw.scopes.old(origin.func) == "DefaultRequestHandler" else None


def require_handler(rw: Rewrite, value: cst.BaseExpression) -> None:
    if _handler(rw, value) is None:
        raise UnsureError("The request handler now needs the card as `extended_agent_card`, and is made elsewhere.")


def give_card(rw: Rewrite, handler: cst.BaseExpression, card: cst.BaseExpression, statement: cst.CSTNode) -> Source:
    """Gives the card to the handler. Where that cannot be done, the handler's own call is reported."""
    made = _handler(rw, handler)
    lacks_it = made and "agent_card" not in rw.extra_arguments[made] and not keyword(made, "agent_card")
    if made and lacks_it and (source := shared(rw, card, made, "agent_card", "card")):
        rw.extra_arguments[made]["agent_card"] = source
        return source
    return hoisted(rw, card, statement, "agent_card", "card")


def give_extended_card(
    rw: Rewrite, handler: cst.BaseExpression, full: cst.BaseExpression | None, card: Source
) -> Source:
    """0.3 answered with the public card if it had no other."""
    made = _handler(rw, handler)
    source = shared(rw, full, made, "extended_card") if made and full else card
    if made and source and "agent_card" in rw.extra_arguments[made]:
        rw.extra_arguments[made].setdefault("extended_agent_card", source)
    else:
        rw.report(handler, Topic.CARD, "Give this handler the extended card, as `extended_agent_card`.")
    return source or (partial(rw.source, full) if full else card)


def plan_grpc(rw: Rewrite, call: cst.Call) -> None:
    """1.x serves 0.3's gRPC service with a handler of its own, which no longer takes the card."""
    if rw.ported and sum(not is_name(arg.keyword, "context_builder") for arg in call.args) < 2:
        return
    given = given_to(call, "GrpcHandler")
    if "card_modifier" in given or not {"agent_card", "request_handler"} <= set(given):
        raise UnsureError("1.x's GrpcHandler takes no card and no `card_modifier`; the request handler has them.")
    handler = given["request_handler"].value
    public = given.pop("agent_card").value
    if extended := cards.offers_extended_card(rw, public):
        require_handler(rw, handler)
    card = give_card(rw, handler, public, rw.tree.statement(call))
    # Over gRPC, 1.x answers GetAgentCard with the extended card, if the public one offers that.
    if extended is not False and _handler(rw, handler):
        give_extended_card(rw, handler, None, card)
    keep_answers(rw, call)
    rw.planned[call] = lambda: with_arguments(
        call, [rw.descend(arg) for arg in given.values()], rw.use("a2a.compat.v0_3.grpc_handler.CompatGrpcHandler")
    )
