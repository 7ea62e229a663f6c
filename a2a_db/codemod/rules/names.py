"""Names that moved, and names that are gone."""

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import alternatives, code, keyword, text
from a2a_db.codemod.analysis.scopes import imported_names
from a2a_db.codemod.imports import is_sdk
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite

_CLIENT_ADVICE = "The client's requests and answers changed shape in 1.x."
# 1.x kept these names and changed what their methods take and give.
_CLIENTS = frozenset({"ClientFactory", "Client", "BaseClient", "ClientCallInterceptor"})
_ENVELOPES = ("Request", "Response", "Params")


def reference(rw: Rewrite, node: cst.Name | cst.Attribute) -> Outcome:
    path = rw.scopes.qualified(node)
    if path is None or path not in sdk.OLD_PATHS or (isinstance(node, cst.Name) and not rw.scopes.is_reference(node)):
        return None
    destination = sdk.destination(path)
    if destination is None:
        return _gone(rw, node, path)
    if destination == path:
        return node
    if isinstance(node, cst.Name) and (bindings := rw.scopes.bindings(node)):
        return rw.imports.moved_name(path, node.value) if any(binding.imported for binding in bindings) else node
    return rw.use(destination)


def _gone(rw: Rewrite, node: cst.Name | cst.Attribute, path: str) -> Outcome:
    name, parent = sdk.short(path), rw.tree.parent[node]
    if name in sdk.PARTS | sdk.FILES and rw.tree.enclosing(node, cst.Annotation):
        return rw.use("a2a.types.Part")
    called = rw.tree.call_of(node) or isinstance(rw.tree.parent.get(parent), cst.ClassDef)
    if name == "ServerError" and not called:
        return rw.use("a2a.utils.errors.A2AError")
    if name in sdk.OLD.constants and name.endswith("_PATH"):
        return rw.string(sdk.OLD.constants[name])
    _report_gone(rw, node, path)
    return node


def _report_gone(rw: Rewrite, node: cst.CSTNode, path: str) -> None:
    name = sdk.short(path)
    rw.imports.left.add(path)
    if path.startswith("a2a.client") or (name in sdk.OLD.models and name.endswith(_ENVELOPES)):
        rw.report(node, Topic.CLIENT, f"1.x has no {name}. {_CLIENT_ADVICE}")
    elif not name.endswith("Application") or not any(topic is Topic.APPLICATION for _, topic, _ in rw.reports):
        rw.report(node, Topic.REMOVED, f"1.x has no {path}, and this use of it has no sure replacement.")


def check_imports(rw: Rewrite) -> None:
    """Reports what no use in this module would: names that it passes on to others, and names that only look alike."""
    written_for_new = any(path.startswith("a2a.client") or "Response" in path for path in rw.imported & sdk.ONLY_NEW)
    written_for_new |= any(
        rw.scopes.old(call.func) == "SendMessageRequest" and keyword(call, "message") for call in rw.tree.all(cst.Call)
    )
    for statement in rw.scopes.imports:
        for alias, local, path in imported_names(statement):
            if not is_sdk(path):
                continue
            # The record has no names for generated modules, or for the SDK's copy of 0.3.
            generated = "_pb2" in path or path.startswith("a2a.compat.")
            if sdk.destination(path) is None and local in rw.imports.exported:
                _report_gone(rw, alias, path)
            elif path not in sdk.OLD_PATHS and path not in sdk.NEW_PATHS and not generated:
                rw.report(alias, Topic.REMOVED, f"{path} is not a public name of a2a-sdk 1.x.")
            elif sdk.short(path) in _CLIENTS and not written_for_new:
                rw.report(alias, Topic.CLIENT, f"This module uses {sdk.short(path)}. {_CLIENT_ADVICE}")


def union(rw: Rewrite, node: cst.BinaryOperation) -> Outcome:
    """`TextPart | DataPart` in an annotation would name Part twice."""
    members = alternatives(node)
    if sum(rw.scopes.old(member) in sdk.PARTS | sdk.FILES | {"Part"} for member in members) < 2:
        return None
    return " | ".join(dict.fromkeys(rw.source(member) for member in members))


def in_string(rw: Rewrite, node: cst.SimpleString) -> Outcome:
    """Annotations in quotes, and dotted paths such as `mock.patch` takes."""
    if (inner := rw.tree.quoted.get(node)) is not None:
        converted = rw.source(inner)
        return node if converted == code(inner) else f"{node.quote}{converted}{node.quote}"
    if node.value[1:].startswith("a2a.") and rw.tree.call_taking(node):
        words = (text(node) or "").split(".")
        paths = [path for end in range(len(words), 1, -1) if (path := ".".join(words[:end])) in sdk.OLD_PATHS]
        if paths and sdk.destination(paths[0]) != paths[0]:
            rw.report(node, Topic.REMOVED, f"This string names {paths[0]}, which 1.x does not have there.")
    return None
