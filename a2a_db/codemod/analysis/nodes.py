"""Reading and rebuilding LibCST nodes.

LibCST's visitors and metadata providers walk every piece of whitespace, and cost several times the parse. These walks
skip it, which is what lets a large project finish in seconds.
"""

import dataclasses
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

import libcst as cst

N = TypeVar("N", bound=cst.CSTNode)
_LAYOUT = frozenset(
    [
        "lpar",
        "rpar",
        "lbracket",
        "rbracket",
        "lbrace",
        "rbrace",
        "comma",
        "semicolon",
        "colon",
        "first_colon",
        "second_colon",
        "equal",
        "dot",
        "header",
        "footer",
        "leading_lines",
        "lines_after_decorators",
        "trailing_whitespace",
        "operator",
        "asynchronous",
        "relative",
        "star",
    ]
)
_BLANK = cst.Module([])


@cache
def _fields(node_type: Any) -> tuple[str, ...]:
    names = (field.name for field in dataclasses.fields(node_type))
    return tuple(name for name in names if name not in _LAYOUT and not name.startswith("whitespace"))


# Nodes derive from abstract base classes, for which isinstance is slow.
_NODES = frozenset(each for each in vars(cst).values() if isinstance(each, type) and issubclass(each, cst.CSTNode))


def children(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    for name in _fields(node.__class__):
        value = getattr(node, name)
        if type(value) in (tuple, list):
            yield from value
        elif type(value) in _NODES:
            yield value


def walk(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending.extend(reversed(list(children(current))))


def comments(node: Any) -> Iterator[cst.Comment]:
    for name in node.__dataclass_fields__:
        value = getattr(node, name)
        for child in value if type(value) in (tuple, list) else (value,):
            if type(child) is cst.Comment:
                yield child
            elif type(child) is not cst.SimpleWhitespace and type(child) in _NODES:
                yield from comments(child)


def rebuild(node: N, change: Callable[[Any], Any]) -> N:
    """`node` with each child passed through `change`, which may return a list for a child that is in one."""
    changes: dict[str, Any] = {}
    for name in _fields(node.__class__):
        value = getattr(node, name)
        if type(value) in (tuple, list):
            items: list[cst.CSTNode] = []
            for item in value:
                changed = change(item)
                items += changed if type(changed) is list else [changed]
            if items != list(value):
                changes[name] = items
        elif type(value) in _NODES and (changed := change(value)) is not value:
            changes[name] = changed
    return node.with_changes(**changes) if changes else node


def code(node: cst.CSTNode) -> str:
    return node.value if type(node) is cst.Name and not node.lpar else _BLANK.code_for_node(node)


def dotted(node: cst.CSTNode) -> str | None:
    """The text of an expression that only names a value, such as `a.b[0].c`, and so can be repeated."""
    if type(node) is cst.Name:
        return node.value
    if type(node) is cst.Attribute:
        return (owner := dotted(node.value)) and f"{owner}.{node.attr.value}"
    if type(node) is cst.Subscript and not any(type(inner) is cst.Call for inner in walk(node)):
        return dotted(node.value) and code(node)
    return None


def text(node: cst.CSTNode | None) -> str | None:
    """The value of a string literal."""
    value = node.evaluated_value if isinstance(node, cst.SimpleString) else None
    return value if isinstance(value, str) else None


def is_name(node: cst.CSTNode | None, *names: str) -> bool:
    return type(node) is cst.Name and node.value in names


def keyword(call: cst.Call, name: str) -> cst.BaseExpression | None:
    return next((arg.value for arg in call.args if is_name(arg.keyword, name)), None)


def alternatives(node: cst.BaseExpression) -> list[cst.BaseExpression]:
    """The classes of `A`, `(A, B)` or `A | B`."""
    if isinstance(node, cst.Tuple):
        return [member for element in node.elements for member in alternatives(element.value)]
    if isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.BitOr):
        return alternatives(node.left) + alternatives(node.right)
    return [node]


def none_test(node: cst.CSTNode) -> tuple[cst.BaseExpression, bool] | None:
    """For `x is None`, x and True; for `x is not None`, x and False."""
    if type(node) is cst.Comparison and len(node.comparisons) == 1 and is_name(node.comparisons[0].comparator, "None"):
        return node.left, type(node.comparisons[0].operator) in (cst.Is, cst.Equal)
    return None
