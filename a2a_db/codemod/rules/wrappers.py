"""Finding every use of an application wrapper, to know whether routes can stand in for it."""

from dataclasses import dataclass

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import code, is_name, keyword, walk
from a2a_db.codemod.arguments import bind
from a2a_db.codemod.rewrite import Rewrite

STARLETTE, FASTAPI, REST = "A2AStarletteApplication", "A2AFastAPIApplication", "A2ARESTFastAPIApplication"
PATHS = {
    "agent_card_url": sdk.OLD.constants["AGENT_CARD_WELL_KNOWN_PATH"],
    "rpc_url": sdk.OLD.constants["DEFAULT_RPC_URL"],
    "extended_agent_card_url": sdk.OLD.constants["EXTENDED_AGENT_CARD_PATH"],
}


class UnsureError(Exception):
    """Why an application is left as it is."""


@dataclass(frozen=True)
class Use:
    """A call of `build`, `routes` or `add_routes_to_app` on a wrapper."""

    call: cst.Call
    wrapper: cst.BaseExpression
    method: str
    args: dict[str, cst.Arg]


def given_to(call: cst.Call, name: str, method: str = "__init__") -> dict[str, cst.Arg]:
    args = bind(call, sdk.signature(sdk.OLD.classes[name][method]).positional)
    if args is None:
        raise UnsureError(f"The arguments of this {name} are hidden behind `*` or `**`.")
    return {key: arg for key, arg in args.items() if not is_name(arg.value, "None")}


def uses_of(rw: Rewrite, call: cst.Call, name: str) -> list[Use]:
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
            raise UnsureError(f"This {name} is used for more than building an application or its routes.")
        uses.append(Use(use, node, method, given_to(use, name, method)))
    if not uses:
        raise UnsureError(f"This {name} is built elsewhere. Make the application from its routes here.")
    if name != STARLETTE and any(_has_dependencies(rw, use) for use in uses):
        raise UnsureError("FastAPI's `dependencies`, such as a login, would not guard the routes of 1.x.")
    return uses


def _has_dependencies(rw: Rewrite, use: Use) -> bool:
    if use.method == "build":
        return "dependencies" in use.args
    app = rw.scopes.origin(use.args["app"].value) if "app" in use.args else None
    if not isinstance(app, cst.Call) or rw.scopes.qualified(app.func) != "fastapi.FastAPI":
        return True
    return bind(app, []) is None or keyword(app, "dependencies") is not None


def paths_of(rw: Rewrite, call: cst.Call, uses: list[Use]) -> dict[str, cst.BaseExpression]:
    """The paths that the uses ask for. They move to where the wrapper was made."""
    asked = [{key: arg.value for key, arg in use.args.items() if key in PATHS} for use in uses]
    if any({k: code(v) for k, v in each.items()} != {k: code(v) for k, v in asked[0].items()} for each in asked):
        raise UnsureError("This application is built more than once, with different paths.")
    here = rw.tree.statement(call)
    for node in (node for value in asked[0].values() for node in walk(value)):
        for binding in rw.scopes.bindings(node):
            scope = rw.scopes.scope(binding.node)
            later = scope is rw.scopes.scope(call) and rw.tree.start[binding.node] > rw.tree.start[here]
            if later or not rw.tree.contains(scope, call):
                raise UnsureError("The paths of this application are not known yet where it is made.")
    return asked[0]
