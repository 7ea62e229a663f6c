"""The rewrite of one module: what the rules know about it, and what they can do to it."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.kinds import Kinds
from a2a_db.codemod.analysis.nodes import N, children, code, dotted, rebuild, walk
from a2a_db.codemod.analysis.scopes import Scopes, imported_names
from a2a_db.codemod.analysis.tree import Tree
from a2a_db.codemod.arguments import expression, is_atom, operand
from a2a_db.codemod.imports import Imports, lost_comments
from a2a_db.codemod.results import Topic

# A rule returns source text or a node to put in place of the one that it was given, or None to pass.
Outcome = str | cst.CSTNode | None
Rule = Callable[["Rewrite", Any], Outcome]

# Parents in which any expression can stand without brackets.
_ROOMY = (cst.Arg, cst.Element, cst.DictElement, cst.Index, cst.Assign, cst.AnnAssign, cst.Return, cst.Expr, cst.Raise)
_TESTS = (cst.If, cst.While, cst.Assert, cst.Annotation, cst.FormattedStringExpression)


class Rewrite:
    def __init__(self, module: cst.Module, rules: Mapping[type, Sequence[Rule]], path: str) -> None:
        self.tree = Tree(module)
        self.scopes = Scopes(self.tree)
        self.kind = (kinds := Kinds(self.scopes)).of
        self.kinds = kinds
        self.imports = Imports(self.scopes, package=path.endswith("__init__.py"))
        self.imported = {path for statement in self.scopes.imports for _, _, path in imported_names(statement)}
        self.reports: list[tuple[cst.CSTNode, Topic, str]] = []
        # Decisions that span statements are made before the walk, and carried out in it.
        self.planned: dict[cst.CSTNode, Callable[[], Outcome]] = {}
        self.extra_arguments: dict[cst.CSTNode, dict[str, Callable[[], str]]] = defaultdict(dict)
        self.before: dict[cst.CSTNode, list[Callable[[], str] | cst.CSTNode]] = defaultdict(list)
        self.removed: set[cst.CSTNode] = set()
        self._rules = rules
        self._at: cst.CSTNode = module
        self._definitions: dict[str, str] = {}
        self._fresh: set[str] = set()
        self._blocks: dict[cst.CSTNode, cst.CSTNode] = {}
        strings = [string.value[-1] for string in self.tree.all(cst.SimpleString) if len(string.quote) == 1]
        self._quote = "'" if strings.count("'") > len(strings) / 2 else '"'
        self.ported = self._is_ported()

    def _is_ported(self) -> bool:
        """Whether the module is already written for 1.x, so that code which is valid in both is meant as it stands."""
        if any(sdk.destination(path) != path and path.startswith("a2a.") for path in self.imported):
            return False
        marks = ("HasField", "CopyFrom", *sdk.ENUM_PREFIXES.values())
        return any(
            path.startswith(("a2a_db.conversions", "google.protobuf")) or path in sdk.ONLY_NEW for path in self.imported
        ) or any(attribute.attr.value.startswith(marks) for attribute in self.tree.all(cst.Attribute))

    def report(self, node: cst.CSTNode, topic: Topic, reason: str) -> None:
        self.reports.append((node, topic, reason))

    def use(self, path: str) -> str:
        return self.imports.use(path, self._at)

    def string(self, value: str) -> str:
        """A literal in the module's own quotes. Before Python 3.12, an f-string cannot hold its own."""
        outer = self.tree.enclosing(self._at, cst.FormattedString)
        quote = self._quote if outer is None else "'" if outer.end[0] == '"' else '"'
        return f"{quote}{value}{quote}"

    def fresh(self, *wishes: str) -> str:
        """The first of these names that the module does not use yet."""
        names = [*wishes, *(f"{wishes[-1]}_{number}" for number in range(2, len(self.tree.start)))]
        taken = (self.scopes.by_name, self.scopes.references, self._fresh)
        self._fresh.add(name := next(name for name in names if not any(name in some for some in taken)))
        return name

    def define(self, name: str, source: str, *paths: str) -> str:
        """Adds a small function to the module. `source` has a numbered field for each path that it needs imported."""
        if name not in self._definitions and not any(
            type(binding.node) is cst.FunctionDef for binding in self.scopes.by_name.get(name, [])
        ):
            names = [self.imports.use(path, self.tree.module.body[-1]) for path in paths]
            self._definitions[name] = source.format(*names).replace("'", self._quote)
        return name

    def source(self, node: cst.CSTNode) -> str:
        return code(self.convert(node))

    def operand(self, node: cst.BaseExpression) -> str:
        return operand(self.convert(node))

    def descend(self, node: N) -> N:
        """`node` with its children converted, and itself left as it is."""
        return rebuild(node, self.convert)

    def convert(self, node: Any) -> Any:
        kind = type(node)
        if kind in (cst.Import, cst.ImportFrom):
            return node
        # Most nodes are names, and most names have nothing to do with the SDK.
        if kind is cst.Name and node.value not in self.scopes.sdk_names and node not in self.planned:
            return node
        if kind in (cst.IndentedBlock, cst.Module):
            block = node.with_changes(body=self._statements(node.body))
            self._blocks[block] = node
            return block
        if node not in self.planned and kind not in self._rules:
            return rebuild(node, self.convert)
        outer, self._at = self._at, node
        outcome = self.planned[node]() if node in self.planned else None
        for rule in self._rules.get(kind, ()):
            if outcome is not None:
                break
            outcome = rule(self, node)
        self._at = outer
        return self.descend(node) if outcome is None else self._fitted(node, outcome)

    def _fitted(self, node: Any, outcome: str | cst.CSTNode) -> cst.CSTNode:
        """The replacement, in brackets where the original had them or where its place calls for them."""
        new = expression(outcome) if isinstance(outcome, str) else outcome
        if not isinstance(new, cst.BaseExpression) or new.lpar:
            return new
        if node.lpar:
            return new.with_changes(lpar=node.lpar, rpar=node.rpar)
        parent = self.tree.parent[node]
        tight = isinstance(new, cst.UnaryOperation | cst.Comparison) and type(parent) is cst.BooleanOperation
        condition = type(parent) in (cst.CompIf, cst.IfExp) and type(new) is not cst.IfExp
        roomy = type(parent) in _ROOMY + _TESTS or tight or condition
        if is_atom(new) or (roomy and (type(parent) is cst.Arg or "\n" not in code(new))):
            return new
        return new.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])

    def _statements(self, body: Sequence[Any]) -> list[Any]:
        result: list[Any] = []
        carried: list[cst.EmptyLine] = []
        for statement in body:
            if statement in self.removed:
                continue
            for new in self._statement(statement):
                if type(new) is cst.EmptyLine:
                    carried.append(new)
                else:
                    result.append(new.with_changes(leading_lines=[*carried, *new.leading_lines]) if carried else new)
                    carried = []
        return result + [cst.SimpleStatementLine([cst.Pass()], leading_lines=carried)] * any(e.comment for e in carried)

    def _statement(self, statement: Any) -> list[Any]:
        """A statement converted, after whatever was planned to come before it. Empty lines stand for themselves."""
        outer, self._at = self._at, statement
        added: list[Any] = []
        for item in self.before.get(statement, ()):
            added += self._statement(item) if isinstance(item, cst.CSTNode) else [cst.parse_statement(item())]
        self._at = outer
        new = self.convert(statement)
        if new is statement or type(new) is not cst.SimpleStatementLine:
            lost = []
        elif _is_idle(new):
            return [*added, *statement.leading_lines, *lost_comments(statement.with_changes(leading_lines=()), [])]
        else:
            lost = lost_comments(statement, [new, *added])
        if added and not any(line.comment for line in new.leading_lines):
            return [*new.leading_lines, *added, *lost, new.with_changes(leading_lines=lost[:0])]
        spaced = [line for line in new.leading_lines[:1] if added and not line.comment]
        return [*spaced, *added, new.with_changes(leading_lines=[*new.leading_lines, *lost]) if lost else new]

    def result(self) -> cst.Module:
        module: cst.Module = self.convert(self.tree.module)
        used = _names_used([module])
        definitions = [cst.parse_statement(f"\n\n{text}\n") for name, text in self._definitions.items() if name in used]
        used |= _names_used(definitions)
        module = self.imports.finish(module, self._blocks, used - set(self._definitions))
        if not definitions:
            return module
        body = list(module.body)
        at = next((at for at, line in enumerate(body) if _needs_any(line, self._definitions)), len(body))
        spaced = body[at].with_changes(leading_lines=_two_blank_lines(body[at].leading_lines))
        return module.with_changes(body=[*body[:at], *definitions, spaced, *body[at + 1 :]])


def _is_idle(line: cst.SimpleStatementLine) -> bool:
    """Whether a line has become `part = part`."""
    first = line.body[0]
    if len(line.body) > 1 or type(first) is not cst.Assign or type(first.value) is not cst.Name:
        return False
    return [dotted(target.target) for target in first.targets] == [first.value.value]


def _needs_any(statement: cst.CSTNode, names: Mapping[str, str]) -> bool:
    return any(type(node) is cst.Name and node.value in names for node in walk(statement))


def _two_blank_lines(lines: Sequence[cst.EmptyLine]) -> list[cst.EmptyLine]:
    first_comment = next((at for at, line in enumerate(lines) if line.comment), len(lines))
    return [cst.EmptyLine(), cst.EmptyLine(), *lines[first_comment:]]


def _names_used(nodes: list[Any]) -> set[str]:
    """The names, and the dotted paths from `a2a`, that the code mentions outside its imports."""
    used: set[str] = set()
    pending = [(node, False) for node in nodes]
    while pending:
        node, in_annotation = pending.pop()
        kind = type(node)
        if kind is cst.Name:
            used.add(node.value)
        elif kind is cst.Attribute:
            used.add(dotted(node) or "")
            pending.append((node.value, in_annotation))
        elif kind is cst.Arg:
            pending.append((node.value, in_annotation))
        elif kind is cst.SimpleString and in_annotation:
            used.update(re.findall(r"\w+", node.value))
        elif kind not in (cst.Import, cst.ImportFrom):
            pending += [(child, in_annotation or kind is cst.Annotation) for child in children(node)]
    return used
