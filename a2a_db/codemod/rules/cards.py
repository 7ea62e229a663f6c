"""The agent card. It offers 0.3 only, because a 0.3 instance may share its URL."""

from functools import partial

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import code, is_name, text
from a2a_db.codemod.arguments import bind, named, with_arguments
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite
from a2a_db.codemod.rules import models

_EXTENDED = "supports_authenticated_extended_card"
_ADDRESS = ("url", "preferred_transport", "protocol_version", "additional_interfaces")


def _fields(rw: Rewrite, node: cst.BaseExpression) -> dict[str, cst.Arg] | None:
    """The keywords of `AgentCard(...)`, in snake_case."""
    if not isinstance(node, cst.Call) or rw.scopes.old(node.func) != "AgentCard" or (args := bind(node, [])) is None:
        return None
    return {sdk.field_name("AgentCard", spelling) or spelling: arg for spelling, arg in args.items()}


def offers_extended_card(rw: Rewrite, card: cst.BaseExpression) -> bool | None:
    """Whether a card says that it has an extended form, or None if the source does not show."""
    if (args := _fields(rw, rw.scopes.origin(card))) is None:
        return None
    flag = args[_EXTENDED].value if _EXTENDED in args else cst.Name("False")
    return is_name(flag, "True") if is_name(flag, "True", "False", "None") else None


def _is_flagged(args: dict[str, cst.Arg]) -> bool:
    return _EXTENDED in args and not is_name(args[_EXTENDED].value, "False", "None")


def _capabilities(rw: Rewrite, args: dict[str, cst.Arg]) -> cst.BaseExpression | None:
    """Where the flag for an extended card can go: it moved from the card to its capabilities."""
    if "capabilities" not in args:
        return None
    given = args["capabilities"].value
    origin = rw.scopes.origin(given)
    made_here = isinstance(origin, cst.Call) and rw.scopes.old(origin.func) == "AgentCapabilities"
    if origin is given:
        return origin if made_here or isinstance(origin, cst.Dict) else None
    only_use = isinstance(given, cst.Name) and len(rw.scopes.references[given.value]) == 1
    return origin if made_here and only_use and is_name(args[_EXTENDED].value, "True") else None


def plan(rw: Rewrite) -> None:
    for call in rw.tree.all(cst.Call):
        args = _fields(rw, call) or {}
        if _is_flagged(args) and (capabilities := _capabilities(rw, args)):
            rw.extra_arguments[capabilities]["extended_agent_card"] = partial(rw.source, args[_EXTENDED].value)


def build(rw: Rewrite, call: cst.Call) -> Outcome:
    if (args := _fields(rw, call)) is None or "url" not in args:
        return None
    if _is_flagged(args) and not _capabilities(rw, args):
        rw.report(call, Topic.CARD, f"Move `{_EXTENDED}` to this card's capabilities, as `extended_agent_card`.")
        return rw.descend(call)
    rest = {name: arg for name, arg in args.items() if name not in (*_ADDRESS, _EXTENDED, "supported_interfaces")}
    converted = list((models.arguments(rw, call, "AgentCard", rest) or {}).values())
    at = sum(name in rest for name in list(args)[: list(args).index("url")])
    converted.insert(at, named("supported_interfaces", _interfaces(rw, call, args), args["url"]))
    return with_arguments(call, converted, rw.source(call.func))


def _interfaces(rw: Rewrite, call: cst.Call, args: dict[str, cst.Arg]) -> str:
    given = {name: args[name].value for name in _ADDRESS if name in args and not is_name(args[name].value, "None")}
    version = text(given.get("protocol_version")) or ""
    transport = given.get("preferred_transport")
    keywords = [
        f"url={rw.source(given['url'])}",
        f"protocol_binding={rw.source(transport) if transport else rw.string('JSONRPC')}",
        f"protocol_version={rw.string(version if version.startswith('0.3') else models.VERSION)}",
    ]
    others = []
    if more := given.get("additional_interfaces"):
        converted = models.value(rw, "list[AgentInterface]", more)
        if isinstance(converted, cst.List):
            others = ["*" * isinstance(each, cst.StarredElement) + code(each.value) for each in converted.elements]
        else:
            others = [f"*({converted if isinstance(converted, str) else code(converted)} or ())"]
    interface, gap = rw.use("a2a.types.AgentInterface"), call.whitespace_before_args
    if not isinstance(gap, cst.ParenthesizedWhitespace):
        return "[" + ", ".join([f"{interface}({', '.join(keywords)})", *others]) + "]"
    step, margin = rw.tree.module.default_indent, gap.last_line.value
    lines = [f"{interface}(", *(f"{step}{each}," for each in keywords), "),", *(f"{each}," for each in others)]
    return "[\n" + "".join(f"{margin}{step}{line}\n" for line in lines) + f"{margin}]"
