"""Fields that hold a list, free-form JSON or another message. Protobuf's differ from Python's, and are never None."""

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.kinds import access
from a2a_db.codemod.analysis.nodes import dotted, is_name, none_test, text
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite

_AS_JSON = """def as_json(message: {0}) -> {0}:
    # Protobuf holds every number as a float, so whole ones are made integers again.
    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    return {1}.loads({2}(message), parse_float=number)"""
_MUTATORS = frozenset({"append", "extend", "insert", "remove", "pop", "clear", "sort", "update", "setdefault"})
# These take any sequence and leave it alone.
_READERS = ("len", "list", "tuple", "set", "enumerate", "reversed", "sorted", "zip", "any", "all", "iter", "print")


def as_json(rw: Rewrite, message: str) -> str:
    name = rw.define("as_json", _AS_JSON, "typing.Any", "json", "google.protobuf.json_format.MessageToJson")
    return f"{name}({message})"


def is_read_as_json(rw: Rewrite, node: cst.CSTNode) -> bool:
    return (call := rw.tree.call_taking(node)) is not None and is_name(call.func, "as_json", "MessageToDict")


def is_scalar(declared: str) -> bool:
    return declared.rstrip("?") in ("str", "bool", "int", "In", *sdk.ENUM_PREFIXES)


def none_is_moot(rw: Rewrite, node: cst.BaseExpression) -> bool:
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


def mutated(rw: Rewrite, node: cst.CSTNode) -> bool:
    """Whether a list or a dict is changed in place, here or through the variable that it is given to."""
    parent = rw.tree.parent[node]
    if isinstance(parent, cst.Subscript) and parent.value is node:
        return rw.tree.is_target(parent) or mutated(rw, parent)
    if isinstance(parent, cst.Attribute):
        return parent.attr.value in _MUTATORS
    if isinstance(parent, cst.BooleanOperation):
        return mutated(rw, parent)
    if isinstance(parent, cst.Assign) and isinstance(target := parent.targets[0].target, cst.Name):
        uses = [use for use in rw.scopes.references[target.value] if rw.tree.start[use] > rw.tree.end[parent]]
        return any(mutated(rw, use) for use in uses if any(b.node is parent for b in rw.scopes.bindings(use)))
    return False


def with_default(
    rw: Rewrite, owner: cst.BaseExpression, name: str, declared: str, default: cst.BaseExpression
) -> Outcome:
    """`getattr(owner, name, default)`, which also allowed for an owner that is None."""
    if not declared.endswith("?") or is_scalar(declared) or declared.startswith(("list[", "map[")):
        return None
    holder = rw.operand(owner)
    value = as_json(rw, f"{holder}.{name}") if declared.startswith("dict") else f"{holder}.{name}"
    return f"{value} if {holder} and {holder}.HasField({rw.string(name)}) else {rw.operand(default)}"


def composite(rw: Rewrite, node: cst.BaseExpression, owner: cst.BaseExpression, name: str, declared: str) -> Outcome:
    """A field that holds a list, free-form JSON or another message."""
    value, parent, call = f"{rw.operand(owner)}.{name}", rw.tree.parent[node], rw.tree.call_taking(node)
    to_sdk = call is not None and _is_protobuf(rw, call)
    if declared.startswith("list["):
        is_read = call is not None and is_name(call.func, *_READERS)
        passed = isinstance(parent, cst.Arg | cst.Return | cst.BinaryOperation | cst.DictElement | cst.AnnAssign)
        kept = isinstance(parent, cst.Assign | cst.BooleanOperation) and not rw.tree.is_tested(node)
        copied = isinstance(parent, cst.Attribute) and parent.attr.value == "copy"
        escapes = (passed and not is_read and not to_sdk) or (kept and not mutated(rw, node)) or copied
        return f"list({value})" if escapes else value
    if declared.startswith("dict"):
        if mutated(rw, node):
            if not isinstance(parent, cst.Subscript) and not is_name(getattr(parent, "attr", None), "update", "clear"):
                rw.report(node, Topic.ASSIGNMENT, f"`{name}` is now a protobuf Struct, and this changes it in place.")
            return value
        if rw.tree.is_tested(node) or (
            isinstance(parent, cst.ComparisonTarget) and isinstance(parent.operator, cst.In | cst.NotIn)
        ):
            return value
        if call and (is_read_as_json(rw, node) or (_is_protobuf(rw, call) and not _builds_message(rw, call))):
            return value
        return as_json(rw, value) + ("" if none_is_moot(rw, node) else " or None")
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
