"""Reading and writing the fields of what were Pydantic models."""

import re

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis import kinds
from a2a_db.codemod.analysis.kinds import FILE_CLASSES, PART_CLASSES, access, within
from a2a_db.codemod.analysis.tree import dotted, is_name, none_test, text
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite
from a2a_db.codemod.rules import enums, models, parts

_AS_JSON = """def as_json(message: {0}) -> {0}:
    # Protobuf holds every number as a float, so whole ones are made integers again.
    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    return {1}.loads({2}(message), parse_float=number)"""
_PYDANTIC = re.compile(r"model_\w+|dict|json|copy|parse_obj|parse_raw|schema|__dict__|__fields__")
_CARD_FIELDS = {
    "url": "supported_interfaces[0].url",
    "preferred_transport": "supported_interfaces[0].protocol_binding",
    "protocol_version": "supported_interfaces[0].protocol_version",
    "supports_authenticated_extended_card": "capabilities.extended_agent_card",
}
_MUTATORS = frozenset({"append", "extend", "insert", "remove", "pop", "clear", "sort", "update", "setdefault"})
# These take any sequence and leave it alone.
_READERS = ("len", "list", "tuple", "set", "enumerate", "reversed", "sorted", "zip", "any", "all", "iter", "print")


def as_json(rw: Rewrite, message: str) -> str:
    name = rw.define("as_json", _AS_JSON, "typing.Any", "json", "google.protobuf.json_format.MessageToJson")
    return f"{name}({message})"


def _is_read_as_json(rw: Rewrite, node: cst.CSTNode) -> bool:
    return (call := rw.tree.call_taking(node)) is not None and is_name(call.func, "as_json", "MessageToDict")


def read(rw: Rewrite, node: cst.Attribute | cst.Call) -> Outcome:
    if not (found := access(node)):
        return None
    owner, name = found
    kind = rw.kind(owner)
    if (
        name == "root"
        and rw.kind(node) is not None
        and within(rw.kind(node), sdk.PARTS)
        and not rw.tree.is_target(node)
    ):
        return rw.source(owner)
    if kind in sdk.NEW.models and name in sdk.OLD.models.get(kind, {}) and name not in sdk.NEW.models[kind]:
        rw.report(node, Topic.REMOVED, f"1.x has no {kind}.{name}.")
    model = kind or rw.scopes.old(owner)
    if model is None or not sdk.is_message(model):
        if kind is None:
            _doubt(rw, node, owner, name)
        return None
    if _PYDANTIC.fullmatch(name):
        rw.report(node, Topic.PYDANTIC, f"{model.replace('|', ' or ')} is now a protobuf message, with no `{name}`.")
        return None
    if kind is None:
        return None
    if within(kind, sdk.PARTS | sdk.FILES) and name in (*PART_CLASSES, *parts.FILE_FIELDS):
        return _content(rw, node, owner, name)
    declared = kinds.field(kind, name)
    if declared is None:
        return _unknown_field(rw, node, owner, kind, name)
    if isinstance(node, cst.Call) and not all(kinds.field(member, name) for member in kind.split("|")):
        return None
    if kind == "AgentCard" and name in _CARD_FIELDS:
        return f"{rw.operand(owner)}.{_CARD_FIELDS[name]}"
    new = _new_field(kind, name)
    if new is None or (name == "timestamp" and not _used_as_timestamp(rw, node)):
        now = "is now a protobuf Timestamp" if new else "is gone, or has another form, in 1.x"
        rw.report(node, Topic.VALUE, f"`{name}` of {kind.replace('|', ' or ')} {now}.")
        return None
    if rw.tree.is_target(node) and not _is_scalar(declared):
        rw.report(node, Topic.ASSIGNMENT, f"Protobuf does not allow assigning to `{name}`.")
    elif not rw.ported and isinstance(node, cst.Call) and len(node.args) > 2:
        return _with_default(rw, owner, new, declared, node.args[2].value)
    elif not rw.ported and not _is_scalar(declared):
        return _composite(rw, node, owner, new, declared)
    return None if new == name else f"{rw.operand(owner)}.{new}"


def _new_field(kind: str, name: str) -> str | None:
    fields = [field for member in kind.split("|") for field in sdk.new_fields(member)]
    new = name if name in fields or name == "security" else models.RENAMED_FIELDS.get(name)
    return new if new in fields and name != "security_schemes" else None


def _used_as_timestamp(rw: Rewrite, node: cst.CSTNode) -> bool:
    parent = rw.tree.parent[node]
    if isinstance(parent, cst.Attribute):
        return parent.attr.value[0].isupper() or parent.attr.value in ("seconds", "nanos")
    return (call := rw.tree.call_taking(node)) is not None and rw.scopes.old(call.func) == "TaskStatus"


def _is_scalar(declared: str) -> bool:
    return declared.rstrip("?") in ("str", "bool", "int", "In", *sdk.ENUM_PREFIXES)


def _unknown_field(rw: Rewrite, node: cst.CSTNode, owner: cst.BaseExpression, kind: str, name: str) -> Outcome:
    members = kind.split("|")
    if len(members) == 1 and (snake := sdk.field_name(kind, name)) and snake in sdk.new_fields(kind):
        return f"{rw.operand(owner)}.{snake}" if isinstance(node, cst.Attribute) else None
    if rw.tree.is_target(node) and kind == "Part" and name == "metadata":
        rw.report(node, Topic.ASSIGNMENT, f"Protobuf does not allow assigning to `{name}`.")
    elif rw.tree.is_target(node) and not any(name in sdk.new_fields(member) for member in members):
        rw.report(node, Topic.ASSIGNMENT, f"A protobuf message cannot hold an attribute of your own, such as `{name}`.")
    return None


def _doubt(rw: Rewrite, node: cst.CSTNode, owner: cst.BaseExpression, name: str) -> None:
    """Reports a value of unknown kind whose use, or whose name, suggests one of the SDK's."""
    last = sdk.short(dotted(owner) or "").lower()
    if name in ("text", "data", "file", "kind") and last == "root" and isinstance(owner, cst.Attribute):
        rw.report(node, Topic.VALUE, "If this is a Part, it no longer has a `root`.")
    elif name.startswith(("model_dump", "model_copy")) and last.endswith(("task", "card", "artifact", "skill")):
        rw.report(node, Topic.PYDANTIC, f"If `{last}` is one of the SDK's objects, it no longer has `{name}`.")
    elif name in _CARD_FIELDS and last.endswith("card"):
        rw.report(node, Topic.CARD, f"If `{last}` is an agent card, its `{name}` is now `{_CARD_FIELDS[name]}`.")


def _content(rw: Rewrite, node: cst.Attribute | cst.Call, owner: cst.BaseExpression, name: str) -> Outcome:
    """What a part or a file holds."""
    if name == "text" and isinstance(node, cst.Attribute):
        return None
    if (rw.tree.is_target(node) and name not in ("uri", "name", "mime_type")) or (
        name == "data" and _mutated(rw, node)
    ):
        rw.report(node, Topic.ASSIGNMENT, f"This changes a part's `{name}` in place. Make a new part instead.")
        return node
    part = rw.operand(owner)
    if name == "bytes":
        value = f"{rw.use('base64')}.b64encode({part}.raw).decode()"
    elif name == "data" and not _is_read_as_json(rw, node):
        value = as_json(rw, f"{part}.data")
    else:
        value = part if name == "file" else f"{part}.{parts.FILE_FIELDS.get(name, name)}"
    if name in ("name", "mime_type"):
        return value if rw.tree.is_target(node) or _none_is_moot(rw, node) else f"{value} or None"
    if isinstance(node, cst.Call) and len(node.args) > 2:
        holds = parts.has_content(rw, owner, [(PART_CLASSES | FILE_CLASSES)[name]])
        return f"{value} if {holds} else {rw.operand(node.args[2].value)}"
    return value


def _none_is_moot(rw: Rewrite, node: cst.BaseExpression) -> bool:
    """Whether an empty value does here what None did, or None could not have come here."""
    parent = rw.tree.parent[node]
    if isinstance(parent, cst.BooleanOperation) and parent.left is node:
        return True
    used = isinstance(parent, cst.Attribute | cst.Subscript | cst.For | cst.CompFor | cst.StarredDictElement)
    return used or rw.tree.is_tested(node) or _is_guarded(rw, node)


def _is_guarded(rw: Rewrite, node: cst.BaseExpression) -> bool:
    subject = dotted(node)
    for test, truth in rw.tree.facts(node):
        tested, is_none = none_test(test) or (test, False)
        if subject and dotted(tested) == subject and truth != is_none:
            return True
        if truth and subject and _field_tested(test) == subject:
            return True
    return False


def _field_tested(test: cst.BaseExpression) -> str | None:
    """`a.b` for `a.HasField("b")`"""
    asked = access(test.func) if isinstance(test, cst.Call) and len(test.args) == 1 else None
    if not asked or asked[1] != "HasField":
        return None
    return f"{dotted(asked[0])}.{text(cst.ensure_type(test, cst.Call).args[0].value)}"


def _mutated(rw: Rewrite, node: cst.CSTNode) -> bool:
    """Whether a list or a dict is changed in place, here or through the variable that it is given to."""
    parent = rw.tree.parent[node]
    if isinstance(parent, cst.Subscript) and parent.value is node:
        return rw.tree.is_target(parent) or _mutated(rw, parent)
    if isinstance(parent, cst.Attribute):
        return parent.attr.value in _MUTATORS
    if isinstance(parent, cst.BooleanOperation):
        return _mutated(rw, parent)
    if isinstance(parent, cst.Assign) and isinstance(target := parent.targets[0].target, cst.Name):
        uses = [use for use in rw.scopes.references[target.value] if rw.tree.start[use] > rw.tree.end[parent]]
        return any(_mutated(rw, use) for use in uses if any(b.node is parent for b in rw.scopes.bindings(use)))
    return False


def _with_default(
    rw: Rewrite, owner: cst.BaseExpression, name: str, declared: str, default: cst.BaseExpression
) -> Outcome:
    """`getattr(owner, name, default)`, which also allowed for an owner that is None."""
    if not declared.endswith("?") or _is_scalar(declared) or declared.startswith(("list[", "map[")):
        return None
    holder = rw.operand(owner)
    value = as_json(rw, f"{holder}.{name}") if declared.startswith("dict") else f"{holder}.{name}"
    return f"{value} if {holder} and {holder}.HasField({rw.string(name)}) else {rw.operand(default)}"


def _composite(rw: Rewrite, node: cst.BaseExpression, owner: cst.BaseExpression, name: str, declared: str) -> Outcome:
    """A field that holds a list, free-form JSON or another message."""
    value, parent, call = f"{rw.operand(owner)}.{name}", rw.tree.parent[node], rw.tree.call_taking(node)
    to_sdk = call is not None and _is_protobuf(rw, call)
    if declared.startswith("list["):
        is_read = call is not None and is_name(call.func, *_READERS)
        passed = isinstance(parent, cst.Arg | cst.Return | cst.BinaryOperation | cst.DictElement | cst.AnnAssign)
        kept = isinstance(parent, cst.Assign | cst.BooleanOperation) and not rw.tree.is_tested(node)
        copied = isinstance(parent, cst.Attribute) and parent.attr.value == "copy"
        escapes = (passed and not is_read and not to_sdk) or (kept and not _mutated(rw, node)) or copied
        return f"list({value})" if escapes else value
    if declared.startswith("dict"):
        if _mutated(rw, node):
            if not isinstance(parent, cst.Subscript) and not is_name(getattr(parent, "attr", None), "update", "clear"):
                rw.report(node, Topic.ASSIGNMENT, f"`{name}` is now a protobuf Struct, and this changes it in place.")
            return value
        if rw.tree.is_tested(node) or (
            isinstance(parent, cst.ComparisonTarget) and isinstance(parent.operator, cst.In | cst.NotIn)
        ):
            return value
        if call and (_is_read_as_json(rw, node) or (_is_protobuf(rw, call) and not _builds_message(rw, call))):
            return value
        return as_json(rw, value) + ("" if _none_is_moot(rw, node) else " or None")
    if not declared.endswith("?") or declared.startswith("map["):
        return value
    # An absent message is now an empty one, and that is true.
    present = f"{rw.operand(owner)}.HasField({rw.string(name)})"
    if rw.tree.is_tested(node):
        return present
    if isinstance(parent, cst.Attribute) or _is_guarded(rw, node) or (to_sdk and not _builds_message(rw, call)):
        return value
    if dotted(owner) is None:
        rw.report(node, Topic.PRESENCE, f"An absent `{name}` is now an empty message, not None.")
        return value
    return f"{value} if {present} else None"


def _is_protobuf(rw: Rewrite, call: cst.Call) -> bool:
    return (rw.scopes.qualified(call.func) or "").startswith(("a2a.", "google.protobuf"))


def _builds_message(rw: Rewrite, call: cst.Call | None) -> bool:
    return call is not None and sdk.is_message(rw.scopes.old(call.func))


def none_comparison(rw: Rewrite, node: cst.Comparison) -> Outcome:
    if not (found := none_test(node)):
        return None
    subject, is_none = found
    origin = rw.scopes.origin(subject) if isinstance(subject, cst.Name) else subject
    if isinstance(origin, cst.Call) and is_name(origin.func, "list") and origin.args:
        origin = origin.args[0].value
    if not (asked := access(origin)) or not sdk.is_message(kind := rw.kind(asked[0])) or kind is None:
        return None
    (owner, name), declared = asked, kinds.field(kind, asked[1]) or ""
    new = _new_field(kind, name)
    if not declared.endswith("?") or new is None or within(kind, sdk.FILES):
        return None
    if _is_scalar(declared) or declared.startswith(("list[", "map[")):
        rw.report(node, Topic.PRESENCE, f"`{name}` is never None in 1.x: a missing value reads as an empty one.")
    elif origin is subject:
        return f"{'not ' * is_none}{rw.operand(owner)}.HasField({rw.string(new)})"
    return None


def assign(rw: Rewrite, node: cst.Assign) -> Outcome:
    target = node.targets[0].target
    if len(node.targets) > 1 or not isinstance(target, cst.Attribute):
        return None
    kind, name = rw.kind(target.value), target.attr.value
    declared = (kinds.field(kind, name) or "").rstrip("?")
    if kind is None or not declared or not sdk.is_message(kind) or _new_field(kind, name) != name:
        return None
    owner = rw.operand(target.value)
    if is_name(node.value, "None"):
        return cst.Expr(cst.parse_expression(f"{owner}.ClearField({rw.string(name)})"))
    if declared in sdk.ENUM_PREFIXES:
        member = cst.parse_expression(f"({enums.as_member(rw, declared, node.value)})").with_changes(
            lpar=node.value.lpar, rpar=node.value.rpar
        )
        return node.with_changes(targets=[rw.descend(node.targets[0])], value=member)
    if sdk.is_message(declared) and rw.kind(node.value) == declared and access(node.value) is None:
        return cst.Expr(cst.parse_expression(f"{owner}.{name}.CopyFrom({rw.source(node.value)})"))
    return None
