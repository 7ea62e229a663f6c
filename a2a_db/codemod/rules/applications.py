"""The application wrappers, which become lists of routes."""

from functools import partial

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import dotted, text
from a2a_db.codemod.arguments import named, with_arguments
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Rewrite
from a2a_db.codemod.rules import cards
from a2a_db.codemod.rules.handlers import (
    give_card,
    give_extended_card,
    has_own_queues,
    keep_answers,
    plan_grpc,
    require_handler,
)
from a2a_db.codemod.rules.sharing import Source
from a2a_db.codemod.rules.wrappers import FASTAPI, PATHS, REST, STARLETTE, UnsureError, Use, given_to, paths_of, uses_of

_ROUTES = "a2a.server.routes"


def plan(rw: Rewrite) -> None:
    for call in rw.tree.all(cst.Call):
        name = rw.scopes.old(call.func)
        try:
            if name in (STARLETTE, FASTAPI, REST):
                _plan_wrapper(rw, call, name)
            elif name == "GrpcHandler":
                plan_grpc(rw, call)
            elif name == "DefaultRequestHandler" and has_own_queues(rw, call):
                raise UnsureError("1.x ignores `queue_manager`, and keeps each task's events in its process.")
        except UnsureError as unsure:
            rw.report(call, Topic.APPLICATION, str(unsure))


def _plan_wrapper(rw: Rewrite, call: cst.Call, name: str) -> None:
    args = {key: arg.value for key, arg in given_to(call, name).items()}
    if "agent_card" not in args or "http_handler" not in args:
        raise UnsureError(f"This {name} has no card or no handler.")
    if "max_content_length" in args:
        raise UnsureError("1.x has no `max_content_length`. Limit the size of requests in a middleware or a proxy.")
    uses = uses_of(rw, call, name)
    paths = paths_of(rw, call, uses)
    extended = cards.offers_extended_card(rw, args["agent_card"])
    for modifier in ("card_modifier", "extended_card_modifier"):
        if modifier in args and not _is_async(rw, args[modifier]):
            raise UnsureError(f"1.x awaits the result of `{modifier}`. Make it an `async def` in this module.")
    if "extended_card_modifier" in args or (extended is not False and "card_modifier" in args and extended):
        raise UnsureError(
            "The modifier of the extended card now belongs to the handler, and the old path needs it too."
        )
    if extended is None and "extended_agent_card" in args:
        raise UnsureError("0.3 served the extended card only if the card said so, and the source does not show that.")
    if extended:
        require_handler(rw, args["http_handler"])
    statement = rw.tree.statement(call)
    if type(statement) is not cst.SimpleStatementLine and dotted(args["agent_card"]) is None:
        raise UnsureError("Assign the card to a variable, so that the routes and the handler can share it.")

    card = give_card(rw, args["http_handler"], args["agent_card"], statement)
    full_card = None
    if extended:
        full_card = give_extended_card(rw, args["http_handler"], args.get("extended_agent_card"), card)
    routes = partial(_routes, rw, call, name, args, paths, card, full_card)
    variable = _routes_variable(rw, call, uses)
    for use in uses:
        if use.wrapper is call and use.method == "build" and type(statement) is cst.SimpleStatementLine:
            local = rw.fresh("routes", "a2a_routes")
            rw.before[statement].append(partial(_assignment, local, routes))
            rw.planned[use.call] = partial(_application, rw, name, use, partial(str, local))
        else:
            source = partial(str, variable) if variable else partial(rw.operand, use.wrapper)
            rw.planned[use.call] = partial(_application, rw, name, use, source)
    rw.planned[call] = routes
    keep_answers(rw, call)
    if any(_needs_fastapi(rw, name, use) for use in uses) and not any(p.startswith("fastapi") for p in rw.imported):
        rw.report(call, Topic.PIN, "This needs FastAPI, which now comes with the extra a2a-sdk[fastapi].")
    for node in rw.scopes.references.get(sdk.short(dotted(call.func) or ""), ()):
        if rw.tree.enclosing(node, cst.Annotation):
            rw.planned[node] = lambda: f"list[{rw.use('starlette.routing.BaseRoute')}]"


def _needs_fastapi(rw: Rewrite, name: str, use: Use) -> bool:
    """An application that is only served or mounted, with no settings of FastAPI's, can be Starlette's."""
    if name == STARLETTE or use.method != "build":
        return False
    taker = rw.tree.call_taking(use.call)
    served = taker is not None and (dotted(taker.func) or "").endswith((".mount", "uvicorn.run", "uvicorn.Config"))
    return not served or not set(use.args) <= {*PATHS, "routes", "middleware", "lifespan"}


def _assignment(name: str, value: Source) -> str:
    return f"{name} = {value()}"


def _is_async(rw: Rewrite, function: cst.BaseExpression) -> bool:
    found = [binding.node for binding in rw.scopes.bindings(function)]
    return bool(found) and all(isinstance(node, cst.FunctionDef) and node.asynchronous for node in found)


def _routes_variable(rw: Rewrite, call: cst.Call, uses: list[Use]) -> str | None:
    """Renames a local variable that held only the wrapper, now that it holds routes."""
    assignment = rw.tree.parent[call]
    if not isinstance(assignment, cst.Assign) or not isinstance(target := assignment.targets[0].target, cst.Name):
        return None
    if len(rw.scopes.by_name[target.value]) > 1 or rw.scopes.references[target.value] != [u.wrapper for u in uses]:
        return None
    name = rw.fresh("routes", "a2a_routes")
    rw.planned[target] = lambda: name
    return name


def _routes(
    rw: Rewrite,
    call: cst.Call,
    name: str,
    args: dict[str, cst.BaseExpression],
    paths: dict[str, cst.BaseExpression],
    card: Source,
    full_card: Source | None,
) -> str:
    def path(key: str) -> str:
        return rw.source(paths[key]) if key in paths else rw.string(PATHS[key])

    def optional(key: str) -> list[str]:
        return [f"{key}={rw.source(args[key])}"] if key in args else []

    def card_route(*arguments: str) -> str:
        return f"*{rw.use(f'{_ROUTES}.create_agent_card_routes')}({', '.join(arguments)})"

    public = [card(), *optional("card_modifier")]
    common = [*optional("context_builder"), "enable_v0_3_compat=True"]
    handler, asked = rw.source(args["http_handler"]), paths.get("agent_card_url")
    usual = (
        asked is None or text(asked) == PATHS["agent_card_url"] or rw.scopes.old(asked) == "AGENT_CARD_WELL_KNOWN_PATH"
    )
    if name == REST:
        prefix = [f"path_prefix={path('rpc_url')}"] if "rpc_url" in paths else []
        at = " + ".join([*(rw.operand(paths["rpc_url"]) for _ in prefix), path("agent_card_url")])
        made = f"{rw.use(f'{_ROUTES}.create_rest_routes')}({', '.join([handler, *common, *prefix])})"
        lines = [
            card_route(*public, *([f"card_url={at}"] if prefix or not usual else [])),
            # The SDK mounts its routes again under /{tenant}, which would hide every route that is added later.
            f"*(route for route in {made} if isinstance(route, {rw.use('starlette.routing.Route')}))",
        ]
    else:
        rpc = ", ".join([handler, f"rpc_url={path('rpc_url')}", *common])
        previous = f"card_url={rw.string(sdk.OLD.constants['PREV_AGENT_CARD_WELL_KNOWN_PATH'])}"
        lines = [
            *([card_route(*public)] if usual else []),
            card_route(*public, previous if usual else f"card_url={path('agent_card_url')}"),
            *([card_route(full_card(), f"card_url={path('extended_agent_card_url')}")] if full_card else []),
            f"*{rw.use(f'{_ROUTES}.create_jsonrpc_routes')}({rpc})",
        ]
    return "[\n" + "".join(f"{rw.tree.module.default_indent}{line},\n" for line in lines) + "]"


def _application(rw: Rewrite, name: str, use: Use, routes: Source) -> cst.Call | str:
    if use.method == "routes":
        return f"list({routes()})"
    if use.method == "add_routes_to_app":
        return f"{rw.operand(use.args['app'].value)}.routes.extend({routes()})"
    others = [rw.descend(arg) for key, arg in use.args.items() if key not in (*PATHS, "routes")]
    own = use.args.get("routes")
    # FastAPI's annotation asks for a list of the base class.
    fastapi = _needs_fastapi(rw, name, use)
    listed = f"[*{routes()}]" if fastapi else routes()
    given = named("routes", f"[*{rw.operand(own.value)}, *{routes()}]" if own else listed, own)
    framework = "fastapi.FastAPI" if fastapi else "starlette.applications.Starlette"
    return with_arguments(use.call, [given, *others], rw.use(framework))
