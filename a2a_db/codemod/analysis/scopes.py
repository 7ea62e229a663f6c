"""What each name is bound to, and the qualified name of what was imported."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import dotted, is_name
from a2a_db.codemod.analysis.tree import Tree

# What has a scope of its own. A definition's decorators and bases are outside it.
_EXPRESSIONS = (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp, cst.Lambda)
_DEFINITIONS = (cst.FunctionDef, cst.ClassDef)
_INSIDES = (cst.IndentedBlock, cst.SimpleStatementSuite, cst.Parameters)

# Where a name is only a label. In any other node, that is its `name`.
_LABELS: dict[type, str] = {cst.Attribute: "attr", cst.Arg: "keyword", cst.MatchKeywordElement: "key"}


@dataclass(frozen=True, eq=False)
class Binding:
    # The assignment, loop, parameter, import alias or definition that binds the name.
    node: cst.CSTNode
    value: cst.BaseExpression | None = None
    annotation: cst.Annotation | None = None
    # What a loop takes its values from.
    iterable: cst.BaseExpression | None = None
    imported: str | None = None


def imported_names(statement: cst.Import | cst.ImportFrom) -> Iterator[tuple[cst.ImportAlias, str, str]]:
    """Each alias of an import, the name that it binds, and the path that it asks for."""
    if isinstance(statement.names, cst.ImportStar):
        return
    for alias in statement.names:
        name = dotted(alias.name) or ""
        path = f"{source_module(statement)}.{name}" if isinstance(statement, cst.ImportFrom) else name
        yield alias, alias.evaluated_alias or name.partition(".")[0], path


def source_module(statement: cst.ImportFrom) -> str:
    return "." * len(statement.relative) + ((statement.module and dotted(statement.module)) or "")


class Scopes:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.imports: list[cst.Import | cst.ImportFrom] = [*tree.all(cst.Import), *tree.all(cst.ImportFrom)]
        self.imports.sort(key=tree.start.__getitem__)
        self.by_name: dict[str, list[Binding]] = defaultdict(list)
        self._bindings: dict[tuple[cst.CSTNode, str], list[Binding]] = defaultdict(list)
        self._qualified: dict[cst.CSTNode, str | None] = {}
        self._scopes: dict[cst.CSTNode, cst.CSTNode] = {tree.module: tree.module}
        self._globals = {(self.scope(node), item.name.value) for node in tree.all(cst.Global) for item in node.names}
        self._starred = [
            source_module(node) for node in tree.all(cst.ImportFrom) if isinstance(node.names, cst.ImportStar)
        ]
        self._collect()
        self.references: dict[str, list[cst.Name]] = defaultdict(list)
        for name in tree.all(cst.Name):
            if self.is_reference(name):
                self.references[name.value].append(name)
        self.sdk_names = {
            name for name, uses in self.references.items() if any(self.qualified(use) in sdk.OLD_PATHS for use in uses)
        }

    def _collect(self) -> None:
        tree = self.tree
        for statement in self.imports:
            for alias, local, path in imported_names(statement):
                whole = alias.asname or isinstance(statement, cst.ImportFrom)
                self._add(local, alias, Binding(alias, imported=path if whole else local))
        for assign in tree.all(cst.Assign):
            for each in assign.targets:
                self._bind(each.target, Binding(assign, assign.value))
        for annotated in tree.all(cst.AnnAssign):
            self._bind(annotated.target, Binding(annotated, annotated.value, annotated.annotation))
        for named in tree.all(cst.NamedExpr):
            self._bind(named.target, Binding(named, named.value))
        for param in tree.all(cst.Param):
            self._bind(param.name, Binding(param, annotation=None if param.star else param.annotation))
        loops: list[cst.For | cst.CompFor] = [*tree.all(cst.For), *tree.all(cst.CompFor)]
        for loop in loops:
            target: cst.CSTNode = loop.target
            iterable = loop.iter
            if isinstance(iterable, cst.Call) and is_name(iterable.func, "enumerate") and isinstance(target, cst.Tuple):
                self._bind(target.elements[0].value, Binding(target))
                target, iterable = target.elements[-1].value, iterable.args[0].value
            self._bind(target, Binding(target, iterable=iterable))
        for as_name in tree.all(cst.AsName):
            if type(tree.parent[as_name]) is not cst.ImportAlias:
                self._bind(as_name.name, Binding(as_name))
        definitions: list[cst.FunctionDef | cst.ClassDef] = [*tree.all(cst.FunctionDef), *tree.all(cst.ClassDef)]
        for definition in definitions:
            self._add(definition.name.value, definition, Binding(definition))

    def _bind(self, target: cst.CSTNode, binding: Binding) -> None:
        if isinstance(target, cst.Name):
            self._add(target.value, target, binding)
        elif isinstance(target, cst.Tuple | cst.List):
            for element in target.elements:
                self._bind(element.value, Binding(binding.node))
        elif isinstance(target, cst.Attribute) and (owner := self._class_of(target)):
            self._bindings[owner, target.attr.value].append(binding)

    def _add(self, name: str, at: cst.CSTNode, binding: Binding) -> None:
        scope = self.scope(at)
        self._bindings[self.tree.module if (scope, name) in self._globals else scope, name].append(binding)
        self.by_name[name].append(binding)

    def _class_of(self, attribute: cst.Attribute) -> cst.ClassDef | None:
        return self.tree.enclosing(attribute, cst.ClassDef) if is_name(attribute.value, "self", "cls") else None

    def scope(self, node: cst.CSTNode) -> cst.CSTNode:
        found = self._scopes.get(node)
        if found is None:
            parent = self.tree.parent[node]
            inside = type(parent) in _DEFINITIONS and type(node) in _INSIDES
            found = self._scopes[node] = parent if inside or type(parent) in _EXPRESSIONS else self.scope(parent)
        return found

    def is_reference(self, name: cst.Name) -> bool:
        parent: Any = self.tree.parent[name]
        if getattr(parent, _LABELS.get(type(parent), "name"), None) is name:
            return False
        while type(parent) is cst.Attribute:
            parent = self.tree.parent[parent]
        return type(parent) not in (cst.ImportAlias, cst.ImportFrom) and not self.tree.is_target(name)

    def lookup(self, name: str, at: cst.CSTNode) -> list[Binding]:
        """All the bindings of the variable that `name` means at that node."""
        scope = first = self.scope(at)
        while True:
            if (scope, name) in self._bindings and (scope is first or type(scope) is not cst.ClassDef):
                return self._bindings[scope, name]
            if scope is self.tree.module:
                return []
            scope = self.scope(scope)

    def bindings(self, node: cst.CSTNode) -> list[Binding]:
        """The bindings whose value a name, or an attribute of `self`, may hold where it is read."""
        if type(node) is cst.Attribute:
            owner = self._class_of(node)
            return self._bindings.get((owner, node.attr.value), []) if owner else []
        if type(node) is not cst.Name:
            return []
        tree, found = self.tree, self.lookup(node.value, node)
        if len(found) < 2 or self.scope(found[0].node) is not self.scope(node):
            return found
        reaching = []
        for binding in sorted(found, key=lambda b: -tree.end[b.node]):
            if tree.end[binding.node] <= tree.start[node]:
                reaching.append(binding)
                if self._always_precedes(binding, node):
                    break
        return reaching or found

    def _always_precedes(self, binding: Binding, node: cst.CSTNode) -> bool:
        statement = self.tree.statement(binding.node)
        block = self.tree.parent[statement] if type(statement) is cst.SimpleStatementLine else statement
        return self.tree.contains(block, node)

    def qualified(self, node: cst.CSTNode) -> str | None:
        """The dotted path of an imported thing, followed through aliases and module attributes."""
        if node not in self._qualified:
            self._qualified[node] = None
            self._qualified[node] = self._qualify(node)
        return self._qualified[node]

    def _qualify(self, node: cst.CSTNode) -> str | None:
        if type(node) is cst.Attribute:
            return (owner := self.qualified(node.value)) and f"{owner}.{node.attr.value}"
        if type(node) is not cst.Name:
            return None
        found = self.lookup(node.value, node) if node.value in self.by_name else []
        if not found:
            return next((path for m in self._starred if (path := f"{m}.{node.value}") in sdk.OLD_PATHS), None)
        # An import wins over the stand-in that `except ImportError` gives the same name.
        if imported := next((binding.imported for binding in found if binding.imported), None):
            return imported
        alias = self.qualified(found[0].value) if len(found) == 1 and found[0].value else None
        return alias if alias in sdk.OLD_PATHS else None

    def old(self, node: cst.CSTNode) -> str | None:
        """The name of the 0.3 class, function or constant that an expression stands for."""
        path = self.qualified(node)
        return sdk.short(path) if path is not None and path in sdk.OLD_PATHS else sdk.FORMERLY.get(path or "")

    def function(self, call: cst.Call) -> cst.FunctionDef | None:
        """The function or method of this module that a call goes to."""
        found = self.bindings(call.func)
        return found[0].node if len(found) == 1 and type(found[0].node) is cst.FunctionDef else None

    def returned(self, function: cst.FunctionDef) -> list[cst.BaseExpression]:
        return [node.value for node in self.tree.all(cst.Return) if node.value and self.scope(node) is function]

    def origin(self, node: cst.BaseExpression) -> cst.BaseExpression:
        """The expression that made a value, followed back through single assignments and this module's functions."""
        seen = set()
        while node not in seen:
            seen.add(node)
            if isinstance(node, cst.Await):
                node = node.expression
            elif isinstance(node, cst.Call):
                called = self.function(node)
                values = self.returned(called) if called else []
                node = values[0] if len(values) == 1 else node
            else:
                found = [binding for binding in self.bindings(node) if not is_name(binding.value, "None")]
                node = found[0].value if len(found) == 1 and found[0].value else node
        return node
