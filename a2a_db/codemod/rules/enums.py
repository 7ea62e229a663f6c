"""Task states and roles, which were strings and are now numbers."""

from functools import partial

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import dotted, is_name, text
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite

_FROM_TEXT = """def {name}(value: {{1}}) -> {{1}}:
    # a2a-sdk 0.3 took its own members and their text, such as '{example}', alike.
    if not isinstance(value, str):
        return value
    name = 'unspecified' if value == 'unknown' else value.replace('-', '_')
    return {{0}}.Value('{prefix}' + name.upper())"""
_TO_TEXT = """def {name}(value: {{1}}) -> str:
    # The text that a2a-sdk 0.3 gave each member, such as '{example}'.
    name = {{0}}.Name(value).removeprefix('{prefix}').lower()
    return 'unknown' if name == 'unspecified' else name.replace('_', '-')"""
_WORDS = {"TaskState": ("task_state", "input-required"), "Role": ("role", "user")}
_OUTPUT = frozenset({"print", "echo", "debug", "info", "warning", "error", "exception", "critical"})


def _define(rw: Rewrite, enum: str, template: str, suffix: str) -> str:
    word, example = _WORDS[enum]
    source = template.format(name=(name := f"{word}_{suffix}"), example=example, prefix=sdk.ENUM_PREFIXES[enum])
    return rw.define(name, source, f"a2a.types.{enum}", "typing.Any")


def _old_member(rw: Rewrite, node: cst.CSTNode) -> tuple[str, str] | None:
    """The enum and the value of `TaskState.working`."""
    if isinstance(node, cst.Attribute) and (enum := rw.scopes.old(node.value)) in sdk.OLD.enums:
        value = sdk.OLD.enums[enum].get(node.attr.value)
        return (enum, str(value)) if value else None
    return None


def member(rw: Rewrite, node: cst.Attribute) -> Outcome:
    if not (found := _old_member(rw, node)):
        return None
    enum, value = found
    if enum in sdk.ENUM_PREFIXES:
        return f"{rw.source(node.value)}.{sdk.enum_member(enum, value)}"
    name = next((name for name, same in sdk.NEW.enums.get(enum, {}).items() if same == value), None)
    return f"{rw.source(node.value)}.{name}" if name else rw.string(value)


def value_of(rw: Rewrite, node: cst.Attribute) -> Outcome:
    """`state.value` and `state.name`, and the string methods that a member used to have."""
    attribute = node.attr.value
    if (found := _old_member(rw, node.value)) and attribute in ("value", "name"):
        return rw.string(found[1] if attribute == "value" else cst.ensure_type(node.value, cst.Attribute).attr.value)
    if (enum := _enum_of(rw, node.value)) is None:
        return None
    as_text = f"{_define(rw, enum, _TO_TEXT, 'text')}({rw.source(node.value)})"
    if attribute == "name":
        return f"{as_text}.replace({rw.string('-')}, {rw.string('_')})"
    return as_text if attribute == "value" else f"{as_text}.{attribute}"


def _enum_of(rw: Rewrite, node: cst.BaseExpression) -> str | None:
    if (kind := rw.kind(node)) in sdk.ENUM_PREFIXES:
        return kind
    if kind is None and (dotted(node) or "").endswith(".status.state"):
        parent = rw.tree.parent[node]
        strings = isinstance(parent, cst.Comparison) and any(
            _literals(target.comparator) for target in parent.comparisons
        )
        if strings or isinstance(parent, cst.Attribute):
            rw.report(node, Topic.VALUE, "If this is a task's state, it is now a number, with no text or `.value`.")
    return None


def _literals(node: cst.BaseExpression) -> list[cst.BaseExpression]:
    items = [item.value for item in node.elements] if isinstance(node, cst.Tuple | cst.List | cst.Set) else [node]
    return [item for item in items if text(item) is not None]


def as_member(rw: Rewrite, enum: str, node: cst.BaseExpression) -> str:
    """An expression that stands where 0.3 took a member or its text."""
    if name := sdk.enum_member(enum, text(node) or ""):
        return f"{rw.use(f'a2a.types.{enum}')}.{name}"
    # Protobuf takes a member's own name.
    if "str" in (rw.kind(node) or "").split("|") and text(node) not in sdk.NEW.enums[enum] and not rw.ported:
        return f"{_define(rw, enum, _FROM_TEXT, 'from')}({rw.source(node)})"
    return rw.source(node)


def by_value(rw: Rewrite, call: cst.Call) -> Outcome:
    """`TaskState("working")`"""
    if (enum := rw.scopes.old(call.func)) not in sdk.ENUM_PREFIXES or len(call.args) != 1:
        return None
    value = call.args[0].value
    if text(value) is not None or rw.kind(value) == enum:
        return as_member(rw, enum, value)
    return f"{_define(rw, enum, _FROM_TEXT, 'from')}({rw.source(value)})"


def comparison(rw: Rewrite, node: cst.Comparison) -> Outcome:
    """`state == "completed"`, which would now be false without a word."""
    sides = [node.left, node.comparisons[0].comparator]
    for subject, other in (sides, reversed(sides)):
        if (enum := _enum_of(rw, subject)) is None:
            continue
        if strings := _literals(other):
            for string in (string for string in strings if sdk.enum_member(enum, text(string) or "")):
                rw.planned[string] = partial(as_member, rw, enum, string)
        elif _literals(rw.scopes.origin(other)) or rw.kind(other) == "str":
            rw.planned[subject] = partial(_as_text, rw, enum, subject)
    return None


def _as_text(rw: Rewrite, enum: str, node: cst.BaseExpression) -> str:
    del rw.planned[node]
    return f"{_define(rw, enum, _TO_TEXT, 'text')}({rw.source(node)})"


def pattern(rw: Rewrite, node: cst.MatchValue) -> Outcome:
    """`case "completed":`"""
    match = rw.tree.enclosing(node, cst.Match)
    if match and (enum := rw.kind(match.subject)) in sdk.ENUM_PREFIXES and text(node.value):
        return node.with_changes(value=cst.parse_expression(as_member(rw, enum, node.value)))
    return None


def check(rw: Rewrite) -> None:
    """Reports where the class was used as a Python enum, and where a member's text would turn into a number."""
    tree = rw.tree
    for node in (
        *tree.all(cst.Attribute),
        *(use for name in rw.scopes.sdk_names for use in rw.scopes.references[name]),
    ):
        parent, call = tree.parent[node], tree.call_taking(node)
        if (enum := rw.scopes.old(node)) in sdk.ENUM_PREFIXES:
            indexed = isinstance(parent, cst.Subscript) and parent.value is node
            listed = isinstance(parent, cst.For | cst.CompFor | cst.ComparisonTarget)
            if indexed or listed or (call and is_name(call.func, "isinstance", "list", "set", "len", "getattr")):
                rw.report(node, Topic.VALUE, f"{enum} is no longer a Python enum. It has Name(), Value() and items().")
        elif isinstance(node, cst.Attribute) and _becomes_text(rw, node) and rw.kind(node) in sdk.ENUM_PREFIXES:
            rw.report(node, Topic.VALUE, "This state or role was a text, and will now be a number.")


def _becomes_text(rw: Rewrite, node: cst.Attribute) -> bool:
    """Whether a value goes into a text or into JSON. What is only logged does not count."""
    parent, call = rw.tree.parent[node], rw.tree.call_taking(node)
    in_json = isinstance(parent, cst.DictElement) and parent.value is node and node.attr.value in ("state", "role")
    if not (in_json or isinstance(parent, cst.FormattedStringExpression) or (call and is_name(call.func, "str"))):
        return False
    calls = (outer for _, outer in rw.tree.climb(node) if isinstance(outer, cst.Call))
    return not any(is_name(getattr(outer.func, "attr", outer.func), *_OUTPUT) for outer in calls)
