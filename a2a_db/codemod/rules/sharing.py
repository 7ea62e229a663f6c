"""Giving one call a value that the source only made for another: the card to the handler, the store to the sender."""

from collections.abc import Callable

import libcst as cst

from a2a_db.codemod.analysis.nodes import children, dotted, walk
from a2a_db.codemod.arguments import outdented
from a2a_db.codemod.rewrite import Rewrite

Source = Callable[[], str]


def hoisted(rw: Rewrite, value: cst.BaseExpression, before: cst.CSTNode, *names: str) -> Source:
    """A way to write `value` twice. Unless it is a name, it is first assigned to one, above that statement."""
    if dotted(value) is not None or value in rw.planned:
        return lambda: rw.source(value)
    name = rw.fresh(*names)

    def assignment() -> str:
        replacement = rw.planned.pop(value)
        source = rw.source(value)
        rw.planned[value] = replacement
        return f"{name} = {_standing_alone(source, value)}"

    rw.planned[value] = lambda: name
    rw.before[before].append(assignment)
    return lambda: name


def _standing_alone(source: str, value: cst.BaseExpression) -> str:
    """The source of an argument, laid out as the value of an assignment."""
    last = source.rpartition("\n")[2]
    if last == source:
        return source
    return (
        outdented(source, last.removesuffix(")"))
        if isinstance(value, cst.Call) and last.strip() == ")"
        else f"({source})"
    )


def shared(rw: Rewrite, value: cst.BaseExpression, needy: cst.Call, *names: str) -> Source | None:
    """A way to write `value` among the arguments of `needy`, or None if it cannot be had there."""
    tree = rw.tree
    here, there = tree.statement(needy), tree.statement(value)
    if not all(type(statement) is cst.SimpleStatementLine for statement in (here, there)):
        return (lambda: rw.source(value)) if dotted(value) and _is_ready(rw, value, here) else None
    same_block = tree.parent[here] is tree.parent[there]
    if here is there or (_is_ready(rw, value, here) and (same_block or dotted(value))):
        return hoisted(rw, value, min(here, there, key=tree.start.__getitem__), *names)
    if not same_block or not _can_wait(rw, here, there):
        return None
    source = hoisted(rw, value, there, *names)
    rw.removed.add(here)
    rw.before[there].append(here)
    return source


def _is_ready(rw: Rewrite, value: cst.BaseExpression, statement: cst.CSTNode) -> bool:
    """Whether every variable in `value` has the same content at that statement as it has where it stands."""
    tree, scopes = rw.tree, rw.scopes
    for node in walk(value):
        if isinstance(node, cst.Name) and not scopes.is_reference(node):
            continue
        variable = scopes.lookup(node.value, node) if isinstance(node, cst.Name) else None
        if variable and variable is not scopes.lookup(dotted(node) or "", statement):
            return False
        for binding in scopes.bindings(node):
            runs_later = scopes.scope(binding.node) is scopes.scope(statement)
            if runs_later and tree.end[binding.node] > tree.start[statement]:
                return False
    # A list of skills, say, may still be filled between the two.
    inputs = {node.value for node in walk(value) if isinstance(node, cst.Name)} if dotted(value) is None else set()
    return not any(
        tree.end[statement] <= tree.start[use] < tree.start[tree.statement(value)]
        and not all(binding.imported for binding in scopes.bindings(use))
        and isinstance(tree.parent[use], cst.Attribute | cst.Subscript)
        for name in inputs
        for use in scopes.references.get(name, ())
    )


def _can_wait(rw: Rewrite, statement: cst.CSTNode, until: cst.CSTNode) -> bool:
    """Whether an assignment can move down: nothing between reads what it binds, or binds what it reads."""
    tree, scopes = rw.tree, rw.scopes
    assignment = cst.ensure_type(statement, cst.SimpleStatementLine).body[0]
    if not isinstance(assignment, cst.Assign | cst.AnnAssign) or tree.start[statement] > tree.start[until]:
        return False
    bound = {dotted(node) for node in walk(assignment) if tree.is_target(node)}
    read = {dotted(node) for node in walk(assignment)} - {None}
    block = list(children(tree.parent[statement]))
    between = block[block.index(statement) + 1 : block.index(until)]
    return not any(
        dotted(node) in (read if tree.is_target(node) else bound)
        for other in between
        for node in walk(other)
        if isinstance(node, cst.Name | cst.Attribute)
        and scopes.scope(node) is scopes.scope(statement)
        and (isinstance(node, cst.Attribute) or tree.is_target(node) or scopes.is_reference(node))
    )
