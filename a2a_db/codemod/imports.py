"""Names for what the new code needs, and the import statements that follow from the rewrite."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import code, comments, dotted, rebuild, text, walk
from a2a_db.codemod.analysis.scopes import Scopes, imported_names, source_module

_WIDTH = 88
_HOLDERS = (cst.BaseCompoundStatement, cst.BaseSuite, cst.Else, cst.ExceptHandler, cst.Finally, cst.MatchCase)


def is_sdk(path: str) -> bool:
    return path.partition(".")[0] == "a2a"


def _is_standard(path: str) -> bool:
    return path.partition(".")[0] in sys.stdlib_module_names


def _module_of(statement: cst.CSTNode) -> str | None:
    first = statement.body[0] if isinstance(statement, cst.SimpleStatementLine) else statement
    if isinstance(first, cst.ImportFrom):
        return source_module(first)
    return dotted(first.names[0].name) if isinstance(first, cst.Import) else None


class Imports:
    def __init__(self, scopes: Scopes, *, package: bool) -> None:
        self.scopes, self.tree = scopes, scopes.tree
        self._of_sdk = [statement for statement in scopes.imports if is_sdk(_module_of(statement) or "")]
        # For each block of statements, the paths to import there, each with its local name.
        self._wanted: dict[cst.CSTNode, set[tuple[str, str]]] = defaultdict(set)
        self._names: dict[str, str] = {}
        self._effects: dict[str, tuple[cst.CSTNode, str]] = {}
        # The paths that are gone, and that reported code still uses.
        self.left: set[str] = set()
        self.exported = {
            text(node)
            for binding in scopes.by_name.get("__all__", [])
            for node in walk(binding.node)
            if isinstance(node, cst.SimpleString)
        }
        if package:
            self.exported.update(name for name in scopes.by_name if name not in scopes.references)

    def use(self, path: str, at: cst.CSTNode) -> str:
        """The expression by which code at that node reaches `path`, which is imported if need be."""
        module, _, name = path.rpartition(".")
        in_annotation = self.tree.enclosing(at, cst.Annotation) is not None
        for statement in self.scopes.imports:
            for alias, local, old in imported_names(statement):
                if (now := sdk.destination(old)) in (path, module) and self._serves(statement, at, in_annotation):
                    whole = alias.asname or isinstance(statement, cst.ImportFrom)
                    if all(binding.imported for binding in self.scopes.lookup(local, at)):
                        spelled = self.moved_name(old, local) if whole else old
                        return spelled if now == path else f"{spelled}.{name}"
        return self._want(path, at, in_annotation)

    def for_effect(self, path: str, at: cst.CSTNode, comment: str) -> None:
        """Imports a module for what that does, unless something is imported from it anyway."""
        self._effects[path] = (at, comment)

    def _want(self, path: str, at: cst.CSTNode, in_annotation: bool) -> str:
        beside = [s for s in self._of_sdk if self._serves(s, at, in_annotation) and not _is_standard(path)]
        block = self.tree.parent[self.tree.statement(beside[0])] if beside else self.tree.module
        self._wanted[block].add((path, self._name_for(path)))
        return self._name_for(path)

    def moved_name(self, old: str, local: str) -> str:
        """The name that an import has after the rewrite. An alias or an exported name stays."""
        path = sdk.destination(old)
        renamed = path and sdk.short(path) != sdk.short(old) and local == sdk.short(old)
        return self._name_for(path) if path and renamed and local not in self.exported else local

    def _name_for(self, path: str) -> str:
        if path not in self._names:
            name = "types_v03" if path == "a2a.compat.v0_3.types" else sdk.short(path)
            while name in self._names.values() or not self._is_free(name, path):
                name = f"A2A{name}" if name[0].isupper() else f"a2a_{name}"
            self._names[path] = name
        return self._names[path]

    def _is_free(self, name: str, path: str) -> bool:
        bound = self.scopes.by_name.get(name, [])
        return all(binding.imported and sdk.destination(binding.imported) == path for binding in bound)

    def _serves(self, statement: cst.CSTNode, at: cst.CSTNode, in_annotation: bool) -> bool:
        """Whether an import has surely run by the time that code at that node does."""
        tree, scope = self.tree, self.scopes.scope(statement)
        line = tree.statement(statement)
        block = tree.parent[line]
        if type(line) is not cst.SimpleStatementLine or not (scope is tree.module or tree.contains(scope, at)):
            return False
        if tree.start[statement] > tree.start[at] and self.scopes.scope(at) is scope:
            return False
        holder = tree.parent.get(block)
        if isinstance(holder, cst.If) and (dotted(holder.test) or "").endswith("TYPE_CHECKING"):
            return in_annotation
        return holder is None or isinstance(holder, cst.Try) or tree.contains(block, at)

    def finish(self, module: cst.Module, blocks: dict[cst.CSTNode, cst.CSTNode], used: set[str]) -> cst.Module:
        """Brings the imports of the rewritten module up to date. `blocks` gives the original of each changed block."""
        kept = {statement: self._pruned(statement, used) for statement in self._of_sdk}
        paths = [*self._names, *(path for each in self.scopes.imports for _, _, path in imported_names(each))]
        for effect, (at, _) in self._effects.items():
            if not any(path.startswith(effect) for path in paths):
                self._want(effect, at, False)
        nested = any(self.tree.parent[self.tree.statement(each)] is not self.tree.module for each in kept)

        def visit(node: Any) -> Any:
            if node is not module and not (nested and isinstance(node, _HOLDERS)):
                return node
            wanted = self._wanted.get(blocks.get(node, node), ())
            node = rebuild(node, visit)
            if not isinstance(node, cst.Module | cst.IndentedBlock):
                return node
            body = list(node.body)
            for path, local in sorted(wanted):
                if local in used or local in self.exported or local not in self.scopes.references:
                    _add(body, path, local, kept, self._effects[path][1] if path in self._effects else "")
            return node.with_changes(body=_without_dropped(body, kept))

        return cst.ensure_type(visit(module), cst.Module)

    def _pruned(self, statement: cst.Import | cst.ImportFrom, used: set[str]) -> list[str]:
        """What an import of the SDK still asks for. What has moved is asked for at its new place."""
        if isinstance(statement, cst.ImportFrom) and isinstance(statement.names, cst.ImportStar):
            return ["*"] if source_module(statement) in sdk.NEW_PATHS else []
        line = self.tree.statement(statement)
        remaining = []
        for alias, local, old in imported_names(statement):
            path, whole = sdk.destination(old), alias.asname or isinstance(statement, cst.ImportFrom)
            name = self.moved_name(old, local)
            # A variable of the user's may have the name of something that is gone.
            shadowed = not all(binding.imported for binding in self.scopes.by_name[local])
            in_use = name in used and (path is not None or not shadowed or old in self.left)
            needed = in_use or local in self.exported or (local not in self.scopes.references and path is not None)
            if path not in (old, None) and whole and type(line) is cst.SimpleStatementLine:
                if needed and path:
                    self._wanted[self.tree.parent[line]].add((path, name))
            elif needed and (path == old or whole or old in used):
                remaining.append(_spelled(alias))
            elif needed:
                remaining.append(local)
        return list(dict.fromkeys(remaining))


def _spelled(alias: cst.ImportAlias) -> str:
    return f"{dotted(alias.name)}" + (f" as {alias.evaluated_alias}" if alias.asname else "")


def _add(body: list[Any], path: str, local: str, kept: dict[Any, list[str]], comment: str) -> None:
    module, _, name = path.rpartition(".")
    spelled = name if local == name else f"{name} as {local}"
    lines = [at for at, line in enumerate(body) if _module_of(line) is not None]
    # Only the first run of imports, or the one with the SDK's, has surely run before the new code does.
    anchor = next((at for at in lines if is_sdk(_module_of(body[at]) or "")), None)
    first = lines[0] if lines and (anchor is None or _is_standard(path)) else anchor
    if first is None:
        first = int(bool(body) and isinstance(body[0], cst.SimpleStatementLine) and _is_docstring(body[0]))
    run = [at for offset, at in enumerate(at for at in lines if at >= first) if at == first + offset]
    for at in run:
        statement = body[at].body[0]
        if (
            isinstance(statement, cst.ImportFrom)
            and source_module(statement) == module
            and kept.get(statement) != ["*"]
        ) and not isinstance(statement.names, cst.ImportStar):
            names = kept.setdefault(statement, [_spelled(alias) for alias in statement.names])
            names[:] = sorted({*names, spelled}, key=lambda n: (not n.split()[0].isupper(), n))
            return
    statement = cst.parse_statement((f"from {module} import {spelled}" if module else f"import {spelled}") + comment)
    at = _place(body, run, module or name, first, whole=not module)
    if at in run and (at == first or _module_of(body[at - 1]) == "__future__"):
        # What stood above the group, such as a licence, stays above it.
        apart = _is_standard(path) and not _is_standard(_module_of(body[at]) or "")
        statement = statement.with_changes(leading_lines=body[at].leading_lines)
        body[at] = body[at].with_changes(leading_lines=[cst.EmptyLine()] * apart)
    body.insert(at, statement)


def _is_docstring(line: cst.SimpleStatementLine) -> bool:
    return isinstance(line.body[0], cst.Expr) and isinstance(line.body[0].value, cst.SimpleString)


def _place(body: list[Any], run: list[int], module: str, first: int, *, whole: bool) -> int:
    """Where a new import sorts within the first group of a run of imports."""
    at = first
    for at in run:
        other = _module_of(body[at]) or ""
        new_group = at != first and body[at].leading_lines and _module_of(body[at - 1]) != "__future__"
        # A plain `import` sorts before any `from`, and the standard library before all else.
        plain = isinstance(body[at].body[0], cst.Import)
        later = (not _is_standard(other), not plain, other) > (not _is_standard(module), not whole, module)
        if other != "__future__" and (new_group or later):
            return at
    return at + bool(run)


def _without_dropped(body: Sequence[Any], kept: dict[Any, list[str]]) -> list[Any]:
    result: list[Any] = []
    carried: list[cst.EmptyLine] = []
    for line in body:
        if isinstance(line, cst.SimpleStatementLine) and any(small in kept for small in line.body):
            smalls = [new for small in line.body if (new := _import_of(small, kept[small]) if small in kept else small)]
            changed = line.with_changes(body=smalls) if smalls else None
            lost = lost_comments(line.with_changes(leading_lines=()), [changed] if changed else [])
            carried += [*line.leading_lines, *lost]
            if changed is None:
                continue
            line = changed.with_changes(leading_lines=())
        if carried:
            blank_twice = line.leading_lines and not any(empty.comment for empty in carried)
            line = line.with_changes(leading_lines=[*([] if blank_twice else carried), *line.leading_lines])
            carried = []
        result.append(line)
    if any(empty.comment for empty in carried):
        result.append(cst.SimpleStatementLine([cst.Pass()], leading_lines=carried))
    return result


def _import_of(statement: Any, names: list[str]) -> Any:
    if not names:
        return None
    if isinstance(statement.names, cst.ImportStar) or names == [_spelled(alias) for alias in statement.names]:
        return statement
    start = f"from {source_module(statement)} import" if isinstance(statement, cst.ImportFrom) else "import"
    source = f"{start} {', '.join(names)}"
    if isinstance(statement, cst.ImportFrom) and (
        "\n" in (was := code(statement)) or len(source) > max(_WIDTH, len(was))
    ):
        source = f"{start} (\n" + "".join(f"    {name},\n" for name in names) + ")"
    return cst.ensure_type(cst.parse_statement(source), cst.SimpleStatementLine).body[0]


def lost_comments(before: cst.CSTNode, after: Iterable[cst.CSTNode]) -> list[cst.EmptyLine]:
    """The comments of a statement that are missing from what replaces it, as lines to put above that."""
    had = list(comments(before))
    kept = {comment.value for node in after for comment in comments(node)} if had else set()
    lost = sorted((each for each in had if each.value not in kept), key=lambda each: code(before).find(each.value))
    return [cst.EmptyLine(comment=comment) for comment in lost]
