"""Building the models that became protobuf messages, and the Pydantic calls that have an exact replacement."""

import re

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.kinds import element, within
from a2a_db.codemod.analysis.nodes import code, dotted, is_name, walk
from a2a_db.codemod.arguments import bind, expression, named, with_arguments
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite
from a2a_db.codemod.rules import enums, parts

_CONVERSIONS = "a2a.compat.v0_3.conversions"
RENAMED_FIELDS = {
    "in_": "location",
    "transport": "protocol_binding",
    "security": "security_requirements",
    "push_notification_config": "task_push_notification_config",
}
# 1.x works these out for itself, or has no such notion.
_DROPPED = frozenset({"kind", "type", "final", "state_transition_history"})
_SCHEMES = {
    "APIKeySecurityScheme": "api_key_security_scheme",
    "HTTPAuthSecurityScheme": "http_auth_security_scheme",
    "MutualTLSSecurityScheme": "mtls_security_scheme",
    "OAuth2SecurityScheme": "oauth2_security_scheme",
    "OpenIdConnectSecurityScheme": "open_id_connect_security_scheme",
}
# The SDK keeps these 0.3 models, and converts each to its message.
_CONVERTIBLE = frozenset(
    [
        "AgentCard",
        "AgentCapabilities",
        "AgentExtension",
        "AgentInterface",
        "AgentProvider",
        "AgentSkill",
        "Artifact",
        "Message",
        "Part",
        "SecurityScheme",
        "Task",
        "TaskArtifactUpdateEvent",
        "TaskStatus",
        "TaskStatusUpdateEvent",
    ]
)
# The version that 0.3 put on a card.
VERSION = "0.3.0"


def _snake(model: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", model).lower()


def _through_v03(rw: Rewrite, model: str, rest: str) -> str:
    """Has the SDK's copy of the 0.3 model read the JSON, exactly as before."""
    return f"{rw.use(f'{_CONVERSIONS}.to_core_{_snake(model)}')}({rw.use('a2a.compat.v0_3.types')}.{model}{rest})"


def _is_plain_json(rw: Rewrite, node: cst.BaseExpression) -> bool:
    """Whether a value holds none of the SDK's objects, which the 0.3 model would no longer know."""
    return not any(
        sdk.is_message(element(kind) or kind) or kind in sdk.ENUM_PREFIXES
        for inner in walk(rw.scopes.origin(node))
        if not isinstance(rw.tree.parent[inner], cst.Attribute) and (kind := rw.kind(inner))
    )


def build(rw: Rewrite, call: cst.Call) -> Outcome:
    model = rw.scopes.old(call.func)
    if model is None or not sdk.is_message(model):
        return None
    if (args := bind(call, ["root"])) is None:
        if model in _CONVERTIBLE and not rw.ported and all(_is_plain_json(rw, arg.value) for arg in call.args):
            return _through_v03(rw, model, _all(rw, call))
        rw.report(call, Topic.PYDANTIC, f"The keywords of this {model} are hidden, and some changed in 1.x.")
        return None
    if model in parts.FAMILY:
        return None
    if model == "SecurityScheme" and "root" in args:
        return _scheme(rw, args["root"].value)
    converted = arguments(rw, call, model, args)
    return None if converted is None else with_arguments(call, list(converted.values()), rw.source(call.func))


def _all(rw: Rewrite, call: cst.Call) -> str:
    """A call's arguments, with their brackets."""
    return code(call.with_changes(func=cst.Name("_"), args=[rw.descend(arg) for arg in call.args])).removeprefix("_")


def arguments(rw: Rewrite, at: cst.CSTNode, model: str, args: dict[str, cst.Arg]) -> dict[str, cst.Arg] | None:
    """The keywords of the message that replaces a model, or None if one has no place there."""
    fields, converted = sdk.new_fields(model), {}
    for spelling, arg in args.items():
        old = sdk.field_name(model, spelling)
        new = old if old in fields else RENAMED_FIELDS.get(old or "")
        if old is None and spelling in fields:
            converted[spelling] = rw.descend(arg)
        elif old is None or old in _DROPPED:
            # 0.3 ignored a keyword that it did not know. Protobuf would refuse it.
            continue
        elif new in fields:
            converted[new] = named(new, _field_value(rw, model, old, arg.value), arg)
        else:
            topic = Topic.CLIENT if model.endswith(("Request", "Response")) else Topic.VALUE
            rw.report(at, topic, f"{model} has no `{old}` in 1.x.")
            return None
    if model == "AgentInterface" and "transport" in args:
        converted.setdefault("protocol_version", named("protocol_version", rw.string(VERSION)))
    for name, source in rw.extra_arguments.get(at, {}).items():
        converted[name] = named(name, source())
    return converted


def _field_value(rw: Rewrite, model: str, field: str, node: cst.BaseExpression) -> cst.BaseExpression | str:
    if field == "timestamp":
        return _timestamp(rw, node)
    if field == "security":
        return _requirements(rw, node)
    return value(rw, sdk.OLD.models[model][field].rstrip("?"), node)


def value(rw: Rewrite, wanted: str, node: cst.BaseExpression) -> cst.BaseExpression | str:
    """An expression that stands where Pydantic would have made `wanted` of it."""
    kind, item = rw.kind(node), element(wanted) or wanted.removeprefix("map[").removesuffix("]")
    if wanted in sdk.ENUM_PREFIXES:
        return enums.as_member(rw, wanted, node)
    if not sdk.is_message(item) or rw.ported:
        pass
    elif item != wanted and isinstance(node, cst.List | cst.Tuple | cst.Dict):
        return node.with_changes(elements=[_element(rw, item, each) for each in node.elements])
    elif item == wanted and isinstance(node, cst.Dict) and (made := _from_mapping(rw, wanted, node)):
        return made
    elif wanted == "SecurityScheme" and within(kind, _SCHEMES):
        return _scheme(rw, node) or rw.source(node)
    elif item != wanted and kind == "dict":
        origin = rw.scopes.origin(node)
        if not isinstance(origin, cst.Dict) or any(rw.kind(each.value) != item for each in origin.elements):
            rw.report(node, Topic.VALUE, f"In 1.x each value here must be a {item}.")
    elif (element(kind) if item != wanted else kind) == "dict":
        if item not in _CONVERTIBLE or not _is_plain_json(rw, node):
            rw.report(node, Topic.PYDANTIC, f"1.x does not make a {item} from 0.3's JSON.")
        elif item == wanted:
            return _through_v03(rw, item, f".model_validate({rw.source(node)})")
        else:
            return f"[{_through_v03(rw, item, '.model_validate(item)')} for item in {rw.operand(node)}]"
    converted: cst.BaseExpression = rw.convert(node)
    return converted


def _element(rw: Rewrite, wanted: str, each: cst.BaseElement | cst.BaseDictElement) -> cst.CSTNode:
    if not isinstance(each, cst.Element | cst.DictElement):
        return cst.ensure_type(rw.convert(each), type(each))
    made = value(rw, wanted, each.value)
    return each.with_changes(value=expression(made) if isinstance(made, str) else made)


def _from_mapping(rw: Rewrite, model: str, node: cst.Dict) -> cst.BaseExpression | None:
    if model == "Part":
        return parts.from_mapping(rw, node)
    args = parts.entries(node)
    if args is None or model in ("SecurityScheme", "AgentCard"):
        return None
    if (converted := arguments(rw, node, model, args)) is None:
        return None
    return cst.Call(expression(rw.use(f"a2a.types.{sdk.new_name(model)}")), list(converted.values()))


def _scheme(rw: Rewrite, node: cst.BaseExpression) -> str | None:
    if (kind := rw.kind(node)) in _SCHEMES:
        return f"{rw.use('a2a.types.SecurityScheme')}({_SCHEMES[kind]}={rw.source(node)})"
    if kind == "dict" and _is_plain_json(rw, node):
        return _through_v03(rw, "SecurityScheme", f".model_validate({rw.source(node)})")
    rw.report(node, Topic.CARD, "1.x needs to be told which kind of security scheme this is.")
    return None


def _requirements(rw: Rewrite, node: cst.BaseExpression) -> str:
    convert = rw.use(f"{_CONVERSIONS}.to_core_security_requirement")
    if isinstance(node, cst.List) and len(node.elements) == 1 and isinstance(node.elements[0], cst.Element):
        return f"[{convert}({rw.source(node.elements[0].value)})]"
    given = rw.source(node) if isinstance(node, cst.List) else f"{rw.operand(node)} or ()"
    return f"[{convert}(item) for item in {given}]"


def _timestamp(rw: Rewrite, node: cst.BaseExpression) -> str:
    """0.3 took a text, and protobuf takes a datetime."""
    if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute) and node.func.attr.value == "isoformat":
        return rw.source(node.func.value)
    origin = rw.scopes.origin(node)
    made_by = rw.scopes.qualified(origin.func) if isinstance(origin, cst.Call) else None
    is_time = (made_by or "").startswith(("datetime.", "google.protobuf")) or (dotted(node) or "").endswith(
        ".timestamp"
    )
    if not is_time and not is_name(node, "None"):
        rw.report(node, Topic.VALUE, "A status now takes its timestamp as a datetime, not as a text.")
    return rw.source(node)


def pydantic_call(rw: Rewrite, call: cst.Call) -> Outcome:
    """Reading 0.3's JSON, and writing a card. Writing any other message would turn its integers into floats."""
    if not isinstance(call.func, cst.Attribute) or not (method := call.func.attr.value).startswith("model_"):
        return None
    owner = call.func.value
    model = rw.scopes.old(owner) if method in ("model_validate", "model_validate_json") else None
    if model in _CONVERTIBLE and all(_is_plain_json(rw, arg.value) for arg in call.args):
        return _through_v03(rw, model, f".{method}{_all(rw, call)}")
    if method in ("model_dump", "model_dump_json") and rw.kind(owner) == "AgentCard":
        return f"{rw.use(f'{_CONVERSIONS}.to_compat_agent_card')}({rw.source(owner)}).{method}{_all(rw, call)}"
    return None
