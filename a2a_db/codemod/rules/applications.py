"""The application wrappers, which become lists of routes, and the card that the request handler now takes."""

from dataclasses import dataclass
from functools import partial

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.tree import code, dotted, is_name, keyword, text, walk
from a2a_db.codemod.arguments import bind, named, with_arguments
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Rewrite
from a2a_db.codemod.rules import cards
from a2a_db.codemod.rules.sharing import Source, hoisted, shared

_STARLETTE, _FASTAPI, _REST = "A2AStarletteApplication", "A2AFastAPIApplication", "A2ARESTFastAPIApplication"
_PATHS = {
    "agent_card_url": sdk.OLD.constants["AGENT_CARD_WELL_KNOWN_PATH"],
    "rpc_url": sdk.OLD.constants["DEFAULT_RPC_URL"],
    "extended_agent_card_url": sdk.OLD.constants["EXTENDED_AGENT_CARD_PATH"],
}
_ROUTES = "a2a.server.routes"


class _UnsureError(Exception):
    """Why an application is left as it is."""


@dataclass(frozen=True)
class _Use:
    """A call of `build`, `routes` or `add_routes_to_app` on a wrapper."""

    call: cst.Call
    wrapper: cst.BaseExpression
    method: str
    args: dict[str, cst.Arg]


def plan(rw: Rewrite) -> None:
    for call in rw.tree.all(cst.Call):
        name = rw.scopes.old(call.func)
        try:
            if name in (_STARLETTE, _FASTAPI, _REST):
                _plan_wrapper(rw, call, name)
            elif name == "GrpcHandler":
                _plan_grpc(rw, call)
            elif name == "DefaultRequestHandler" and _has_own_queues(rw, call):
                raise _UnsureError("1.x ignores `queue_manager`, and keeps each task's events in its process.")
        except _UnsureError as unsure:
            rw.report(call, Topic.APPLICATION, str(unsure))


def _has_own_queues(rw: Rewrite, handler: cst.Call) -> bool:
    queues = keyword(handler, "queue_manager")
    return queues is not None and rw.kind(queues) != "InMemoryQueueManager" and not is_name(queues, "None")


def _given(call: cst.Call, name: str, method: str = "__init__") -> dict[str, cst.Arg]:
    args = bind(call, sdk.signature(sdk.OLD.classes[name][method]).positional)
    if args is None:
        raise _UnsureError(f"The arguments of this {name} are hidden behind `*` or `**`.")
    return {key: arg for key, arg in args.items() if not is_name(arg.value, "None")}


def _plan_wrapper(rw: Rewrite, call: cst.Call, name: str) -> None:
    args = {key: arg.value for key, arg in _given(call, name).items()}
    if "agent_card" not in args or "http_handler" not in args:
        raise _UnsureError(f"This {name} has no card or no handler.")
    if "max_content_length" in args:
        raise _UnsureError("1.x has no `max_content_length`. Limit the size of requests in a middleware or a proxy.")
    uses = _uses(rw, call, name)
    paths = _paths(rw, call, uses)
    extended = cards.offers_extended_card(rw, args["agent_card"])
    for modifier in ("card_modifier", "extended_card_modifier"):
        if modifier in args and not _is_async(rw, args[modifier]):
            raise _UnsureError(f"1.x awaits the result of `{modifier}`. Make it an `async def` in this module.")
    if "extended_card_modifier" in args or (extended is not False and "card_modifier" in args and extended):
        raise _UnsureError(
            "The modifier of the extended card now belongs to the handler, and the old path needs it too."
        )
    if extended is None and "extended_agent_card" in args:
        raise _UnsureError("0.3 served the extended card only if the card said so, and the source does not show that.")
    if extended:
        _require_handler(rw, args["http_handler"])
    statement = rw.tree.statement(call)
    if type(statement) is not cst.SimpleStatementLine and dotted(args["agent_card"]) is None:
        raise _UnsureError("Assign the card to a variable, so that the routes and the handler can share it.")

    card = _give_card(rw, args["http_handler"], args["agent_card"], statement)
    full_card = None
    if extended:
        full_card = _give_extended_card(rw, args["http_handler"], args.get("extended_agent_card"), card)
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
    _keep_answers(rw, call)
    if any(_needs_fastapi(rw, name, use) for use in uses) and not any(p.startswith("fastapi") for p in rw.imported):
        rw.report(call, Topic.PIN, "This needs FastAPI, which now comes with the extra a2a-sdk[fastapi].")
    for node in rw.scopes.references.get(sdk.short(dotted(call.func) or ""), ()):
        if rw.tree.enclosing(node, cst.Annotation):
            rw.planned[node] = lambda: f"list[{rw.use('starlette.routing.BaseRoute')}]"


def _keep_answers(rw: Rewrite, call: cst.Call) -> None:
    rw.imports.for_effect("a2a_db.conversions", call, "  # noqa: F401 - keeps the answers to 0.3 clients as they were")


def _needs_fastapi(rw: Rewrite, name: str, use: _Use) -> bool:
    """An application that is only served or mounted, with no settings of FastAPI's, can be Starlette's."""
    if name == _STARLETTE or use.method != "build":
        return False
    taker = rw.tree.call_taking(use.call)
    served = taker is not None and (dotted(taker.func) or "").endswith((".mount", "uvicorn.run", "uvicorn.Config"))
    return not served or not set(use.args) <= {*_PATHS, "routes", "middleware", "lifespan"}


def _assignment(name: str, value: Source) -> str:
    return f"{name} = {value()}"


def _is_async(rw: Rewrite, function: cst.BaseExpression) -> bool:
    found = [binding.node for binding in rw.scopes.bindings(function)]
    return bool(found) and all(isinstance(node, cst.FunctionDef) and node.asynchronous for node in found)


def _uses(rw: Rewrite, call: cst.Call, name: str) -> list[_Use]:
    """Every use of a wrapper. All of them must be in this module, and of a kind that routes can serve."""
    tree, uses = rw.tree, []
    candidates = [
        *tree.all(cst.Call),
        *tree.all(cst.Attribute),
        *(n for ns in rw.scopes.references.values() for n in ns),
    ]
    for node in candidates:
        if tree.is_target(node) or rw.scopes.origin(node) is not call:
            continue
        parent = tree.parent[node]
        while isinstance(parent, cst.Await):
            node, parent = parent, tree.parent[parent]
        if isinstance(parent, cst.Assign | cst.AnnAssign | cst.Return) or tree.is_tested(node):
            continue
        method = parent.attr.value if isinstance(parent, cst.Attribute) else ""
        if method not in sdk.OLD.classes[name] or not (use := tree.call_of(parent)):
            raise _UnsureError(f"This {name} is used for more than building an application or its routes.")
        uses.append(_Use(use, node, method, _given(use, name, method)))
    if not uses:
        raise _UnsureError(f"This {name} is built elsewhere. Make the application from its routes here.")
    if name != _STARLETTE and any(_has_dependencies(rw, use) for use in uses):
        raise _UnsureError("FastAPI's `dependencies`, such as a login, would not guard the routes of 1.x.")
    return uses


def _has_dependencies(rw: Rewrite, use: _Use) -> bool:
    if use.method == "build":
        return "dependencies" in use.args
    app = rw.scopes.origin(use.args["app"].value) if "app" in use.args else None
    if not isinstance(app, cst.Call) or rw.scopes.qualified(app.func) != "fastapi.FastAPI":
        return True
    return bind(app, []) is None or keyword(app, "dependencies") is not None


def _paths(rw: Rewrite, call: cst.Call, uses: list[_Use]) -> dict[str, cst.BaseExpression]:
    """The paths that the uses ask for. They move to where the wrapper was made."""
    asked = [{key: arg.value for key, arg in use.args.items() if key in _PATHS} for use in uses]
    if any({k: code(v) for k, v in each.items()} != {k: code(v) for k, v in asked[0].items()} for each in asked):
        raise _UnsureError("This application is built more than once, with different paths.")
    here = rw.tree.statement(call)
    for node in (node for value in asked[0].values() for node in walk(value)):
        for binding in rw.scopes.bindings(node):
            scope = rw.scopes.scope(binding.node)
            later = scope is rw.scopes.scope(call) and rw.tree.start[binding.node] > rw.tree.start[here]
            if later or not rw.tree.contains(scope, call):
                raise _UnsureError("The paths of this application are not known yet where it is made.")
    return asked[0]


def _routes_variable(rw: Rewrite, call: cst.Call, uses: list[_Use]) -> str | None:
    """Renames a local variable that held only the wrapper, now that it holds routes."""
    assignment = rw.tree.parent[call]
    if not isinstance(assignment, cst.Assign) or not isinstance(target := assignment.targets[0].target, cst.Name):
        return None
    if len(rw.scopes.by_name[target.value]) > 1 or rw.scopes.references[target.value] != [u.wrapper for u in uses]:
        return None
    name = rw.fresh("routes", "a2a_routes")
    rw.planned[target] = lambda: name
    return name


def _handler(rw: Rewrite, value: cst.BaseExpression) -> cst.Call | None:
    origin = rw.scopes.origin(value)
    return origin if isinstance(origin, cst.Call) and rw.scopes.old(origin.func) == "DefaultRequestHandler" else None


def _require_handler(rw: Rewrite, value: cst.BaseExpression) -> None:
    if _handler(rw, value) is None:
        raise _UnsureError("The request handler now needs the card as `extended_agent_card`, and is made elsewhere.")


def _give_card(rw: Rewrite, handler: cst.BaseExpression, card: cst.BaseExpression, statement: cst.CSTNode) -> Source:
    """Gives the card to the handler. Where that cannot be done, the handler's own call is reported."""
    made = _handler(rw, handler)
    lacks_it = made and "agent_card" not in rw.extra_arguments[made] and not keyword(made, "agent_card")
    if made and lacks_it and (source := shared(rw, card, made, "agent_card", "card")):
        rw.extra_arguments[made]["agent_card"] = source
        return source
    return hoisted(rw, card, statement, "agent_card", "card")


def _give_extended_card(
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
        return rw.source(paths[key]) if key in paths else rw.string(_PATHS[key])

    def optional(key: str) -> list[str]:
        return [f"{key}={rw.source(args[key])}"] if key in args else []

    def card_route(*arguments: str) -> str:
        return f"*{rw.use(f'{_ROUTES}.create_agent_card_routes')}({', '.join(arguments)})"

    public = [card(), *optional("card_modifier")]
    common = [*optional("context_builder"), "enable_v0_3_compat=True"]
    handler, asked = rw.source(args["http_handler"]), paths.get("agent_card_url")
    usual = (
        asked is None or text(asked) == _PATHS["agent_card_url"] or rw.scopes.old(asked) == "AGENT_CARD_WELL_KNOWN_PATH"
    )
    if name == _REST:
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


def _application(rw: Rewrite, name: str, use: _Use, routes: Source) -> cst.Call | str:
    if use.method == "routes":
        return f"list({routes()})"
    if use.method == "add_routes_to_app":
        return f"{rw.operand(use.args['app'].value)}.routes.extend({routes()})"
    others = [rw.descend(arg) for key, arg in use.args.items() if key not in (*_PATHS, "routes")]
    own = use.args.get("routes")
    # FastAPI's annotation asks for a list of the base class.
    fastapi = _needs_fastapi(rw, name, use)
    listed = f"[*{routes()}]" if fastapi else routes()
    given = named("routes", f"[*{rw.operand(own.value)}, *{routes()}]" if own else listed, own)
    framework = "fastapi.FastAPI" if fastapi else "starlette.applications.Starlette"
    return with_arguments(use.call, [given, *others], rw.use(framework))


def _plan_grpc(rw: Rewrite, call: cst.Call) -> None:
    """1.x serves 0.3's gRPC service with a handler of its own, which no longer takes the card."""
    if rw.ported and sum(not is_name(arg.keyword, "context_builder") for arg in call.args) < 2:
        return
    given = _given(call, "GrpcHandler")
    if "card_modifier" in given or not {"agent_card", "request_handler"} <= set(given):
        raise _UnsureError("1.x's GrpcHandler takes no card and no `card_modifier`; the request handler has them.")
    handler = given["request_handler"].value
    public = given.pop("agent_card").value
    if extended := cards.offers_extended_card(rw, public):
        _require_handler(rw, handler)
    card = _give_card(rw, handler, public, rw.tree.statement(call))
    # Over gRPC, 1.x answers GetAgentCard with the extended card, if the public one offers that.
    if extended is not False and _handler(rw, handler):
        _give_extended_card(rw, handler, None, card)
    _keep_answers(rw, call)
    rw.planned[call] = lambda: with_arguments(
        call, [rw.descend(arg) for arg in given.values()], rw.use("a2a.compat.v0_3.grpc_handler.CompatGrpcHandler")
    )
