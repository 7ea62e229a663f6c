"""A module's tree with parents and source order, and what a node's place in it shows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import libcst as cst

from a2a_db.codemod.analysis.nodes import N, children, dotted, is_name, text, walk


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
