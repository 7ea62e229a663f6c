"""Reading and writing the fields of what were Pydantic models."""

import re

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis import kinds
from a2a_db.codemod.analysis.kinds import FILE_CLASSES, PART_CLASSES, access, within
from a2a_db.codemod.analysis.nodes import dotted, is_name, none_test
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite
from a2a_db.codemod.rules import enums, models, parts
from a2a_db.codemod.rules.containers import (
    as_json,
    composite,
    is_read_as_json,
    is_scalar,
    mutated,
    none_is_moot,
    with_default,
)

_PYDANTIC = re.compile(r"model_\w+|dict|json|copy|parse_obj|parse_raw|schema|__dict__|__fields__")
_CARD_FIELDS = {
    "url": "supported_interfaces[0].url",
    "preferred_transport": "supported_interfaces[0].protocol_binding",
    "protocol_version": "supported_interfaces[0].protocol_version",
    "supports_authenticated_extended_card": "capabilities.extended_agent_card",
}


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
    if rw.tree.is_target(node) and not is_scalar(declared):
        rw.report(node, Topic.ASSIGNMENT, f"Protobuf does not allow assigning to `{name}`.")
    elif not rw.ported and isinstance(node, cst.Call) and len(node.args) > 2:
        return with_default(rw, owner, new, declared, node.args[2].value)
    elif not rw.ported and not is_scalar(declared):
        return composite(rw, node, owner, new, declared)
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
    if (rw.tree.is_target(node) and name not in ("uri", "name", "mime_type")) or (name == "data" and mutated(rw, node)):
        rw.report(node, Topic.ASSIGNMENT, f"This changes a part's `{name}` in place. Make a new part instead.")
        return node
    part = rw.operand(owner)
    if name == "bytes":
        value = f"{rw.use('base64')}.b64encode({part}.raw).decode()"
    elif name == "data" and not is_read_as_json(rw, node):
        value = as_json(rw, f"{part}.data")
    else:
        value = part if name == "file" else f"{part}.{parts.FILE_FIELDS.get(name, name)}"
    if name in ("name", "mime_type"):
        return value if rw.tree.is_target(node) or none_is_moot(rw, node) else f"{value} or None"
    if isinstance(node, cst.Call) and len(node.args) > 2:
        holds = parts.has_content(rw, owner, [(PART_CLASSES | FILE_CLASSES)[name]])
        return f"{value} if {holds} else {rw.operand(node.args[2].value)}"
    return value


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
    if is_scalar(declared) or declared.startswith(("list[", "map[")):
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
