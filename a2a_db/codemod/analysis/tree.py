"""A LibCST tree with parents and source order.

LibCST's visitors and metadata providers walk every piece of whitespace, and cost several times the parse. These walks
skip it, which is what lets a large project finish in seconds.
"""

import dataclasses
from collections import defaultdict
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


class Tree:
    def __init__(self, module: cst.Module) -> None:
        self.module = module
        self.parent: dict[cst.CSTNode, cst.CSTNode] = {}
        # A node's position in a walk of the source, and the position after its last descendant.
        self.start: dict[cst.CSTNode, int] = {}
        self.end: dict[cst.CSTNode, int] = {}
        # The expression inside each annotation that is written as a string.
        self.quoted: dict[cst.CSTNode, cst.BaseExpression] = {}
        self._by_type: dict[type, list[Any]] = defaultdict(list)
        self._index(module)
        for annotation in self.all(cst.Annotation):
            self._unquote(annotation.annotation)

    def _index(self, node: cst.CSTNode) -> None:
        self.start[node] = len(self.start)
        self._by_type[type(node)].append(node)
        for child in children(node):
            self.parent[child] = node
            self._index(child)
        self.end[node] = len(self.start)

    def _unquote(self, node: cst.CSTNode) -> None:
        if isinstance(node, cst.Subscript) and (dotted(node.value) or "").endswith(("Literal", "Annotated")):
            return
        if isinstance(node, cst.SimpleString):
            try:
                inner = cst.parse_expression(text(node) or "")
            except cst.ParserSyntaxError:
                return
            self.quoted[node], self.parent[inner] = inner, node
            self._index(inner)
        for child in children(node):
            self._unquote(child)

    def all(self, node_type: type[N]) -> list[N]:
        return self._by_type[node_type]

    def climb(self, node: cst.CSTNode) -> Iterator[tuple[cst.CSTNode, cst.CSTNode]]:
        """Each step from `node` up to the module, as child and parent."""
        while (parent := self.parent.get(node)) is not None:
            yield node, parent
            node = parent

    def enclosing(self, node: cst.CSTNode, node_type: type[N]) -> N | None:
        return next((parent for _, parent in self.climb(node) if type(parent) is node_type), None)

    def contains(self, outer: cst.CSTNode, node: cst.CSTNode) -> bool:
        return self.start[outer] <= self.start[node] < self.end[outer]

    def statement(self, node: cst.CSTNode) -> cst.CSTNode:
        """The line or compound statement that holds `node` and is itself in a block."""
        return next(child for child, parent in self.climb(node) if type(parent) in (cst.IndentedBlock, cst.Module))

    def call_of(self, node: cst.CSTNode) -> cst.Call | None:
        """The call in which `node` is the function."""
        parent = self.parent[node]
        return parent if type(parent) is cst.Call and parent.func is node else None

    def call_taking(self, node: cst.CSTNode) -> cst.Call | None:
        """The call to which `node` is an argument."""
        call = self.parent[self.parent[node]] if type(self.parent[node]) is cst.Arg else None
        return call if type(call) is cst.Call else None

    def is_target(self, node: cst.CSTNode) -> bool:
        """Whether `node` is assigned to or deleted."""
        parent = self.parent[node]
        if type(parent) in (cst.Element, cst.StarredElement):
            return self.is_target(self.parent[parent])
        return getattr(parent, "target", None) is node

    def is_tested(self, node: cst.CSTNode) -> bool:
        """Whether only the truth of `node` matters."""
        parent = self.parent[node]
        if type(parent) is cst.BooleanOperation:
            return self.is_tested(parent)
        if type(parent) is cst.UnaryOperation:
            return type(parent.operator) is cst.Not
        call = self.call_taking(node)
        return getattr(parent, "test", None) is node or (call is not None and is_name(call.func, "bool"))

    def facts(self, node: cst.CSTNode) -> Iterator[tuple[cst.BaseExpression, bool]]:
        """The conditions that are known to be true or false where `node` is evaluated, nearest first."""
        for child, parent in self.climb(node):
            if type(parent) is cst.FunctionDef:
                return
            for test, truth in self._conditions(child, parent):
                yield from _split(test, truth)

    def _conditions(self, child: cst.CSTNode, parent: Any) -> Iterator[tuple[cst.BaseExpression, bool]]:
        kind = type(parent)
        if kind in (cst.If, cst.IfExp) and child is not parent.test:
            yield parent.test, child is parent.body
        elif kind is cst.BooleanOperation and child is parent.right:
            yield parent.left, type(parent.operator) is cst.And
        elif kind in (cst.ListComp, cst.SetComp, cst.GeneratorExp, cst.DictComp) and child is not parent.for_in:
            yield from ((inner.test, True) for inner in walk(parent.for_in) if type(inner) is cst.CompIf)
        elif kind is cst.IndentedBlock:
            for earlier in reversed(parent.body[: parent.body.index(child)]):
                if type(earlier) is cst.If and earlier.orelse is None and _leaves(earlier.body):
                    yield earlier.test, False
                elif type(earlier) is cst.SimpleStatementLine and type(earlier.body[0]) is cst.Assert:
                    yield earlier.body[0].test, True


def _split(test: cst.BaseExpression, truth: bool) -> Iterator[tuple[cst.BaseExpression, bool]]:
    if type(test) is cst.UnaryOperation and type(test.operator) is cst.Not:
        yield from _split(test.expression, not truth)
    elif type(test) is cst.BooleanOperation and (type(test.operator) is cst.And) == truth:
        yield from _split(test.right, truth)
        yield from _split(test.left, truth)
    else:
        yield test, truth


def _leaves(block: cst.BaseSuite) -> bool:
    last = block.body[-1]
    last = last.body[-1] if isinstance(last, cst.SimpleStatementLine) else last
    return isinstance(last, cst.Return | cst.Raise | cst.Continue | cst.Break)


def none_test(node: cst.CSTNode) -> tuple[cst.BaseExpression, bool] | None:
    """For `x is None`, x and True; for `x is not None`, x and False."""
    if type(node) is cst.Comparison and len(node.comparisons) == 1 and is_name(node.comparisons[0].comparator, "None"):
        return node.left, type(node.comparisons[0].operator) in (cst.Is, cst.Equal)
    return None
