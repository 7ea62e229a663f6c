"""Classes and endpoints of the user's that build on what 1.x changed. These are only reported."""

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import dotted, is_name, walk
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Rewrite


def check(rw: Rewrite) -> None:
    for definition in rw.tree.all(cst.ClassDef):
        for base in definition.bases:
            name = rw.scopes.old(base.value) or ""
            if sdk.is_message(name) or name in sdk.ENUM_PREFIXES:
                rw.report(base, Topic.PYDANTIC, f"{name} now comes from protobuf, and cannot be subclassed.")
            elif name in sdk.OLD.errors and any(isinstance(node, cst.AnnAssign) for node in walk(definition.body)):
                rw.report(base, Topic.PYDANTIC, f"{name} is now an exception, and no longer a model with fields.")
            elif name in sdk.OLD.classes and name in sdk.NEW.classes:
                _check_methods(rw, definition, name)
            elif (rw.scopes.qualified(base.value) or "").startswith("pydantic"):
                for node in walk(definition.body):
                    if isinstance(node, cst.AnnAssign) and rw.scopes.scope(node) is definition:
                        _check_annotation(rw, node.annotation, "Pydantic cannot validate")
    for function in rw.tree.all(cst.FunctionDef):
        routed = (getattr(each.decorator, "func", each.decorator) for each in function.decorators)
        if any(sdk.short(dotted(route) or "") in ("get", "post", "put", "patch", "delete") for route in routed):
            for annotation in (function.returns, *(param.annotation for param in function.params.params)):
                _check_annotation(rw, annotation, "FastAPI cannot read or write")


def _check_annotation(rw: Rewrite, annotation: cst.Annotation | None, who: str) -> None:
    if annotation is None:
        return
    for node in walk(rw.tree.quoted.get(annotation.annotation, annotation)):
        if (name := rw.scopes.old(node)) and (sdk.is_message(name) or name in sdk.ENUM_PREFIXES):
            rw.report(annotation, Topic.PYDANTIC, f"{who} {name}, which now comes from protobuf.")


def _check_methods(rw: Rewrite, definition: cst.ClassDef, base: str) -> None:
    old, new = sdk.OLD.classes[base], sdk.NEW.classes[base]
    methods = {f.name.value: f for f in rw.tree.all(cst.FunctionDef) if rw.scopes.scope(f) is definition}
    for name, method in methods.items():
        if name == "__init__" or "->" not in old.get(name, ""):
            continue
        own = tuple(param.name.value for param in method.params.params[1:])
        if name not in new:
            rw.report(method.name, Topic.SIGNATURE, f"1.x never calls {base}.{name}.")
        elif sdk.signature(old[name]).positional != (wanted := sdk.signature(new[name]).positional) != own:
            rw.report(method.name, Topic.SIGNATURE, f"{base}.{name} now takes ({', '.join(wanted)}).")
    if base in ("TaskStore", "RequestHandler"):
        for name in sorted(set(new) - set(old) - set(methods)):
            rw.report(definition.name, Topic.SIGNATURE, f"A {base} now also needs the method `{name}`.")
    if base == "DefaultRequestHandler" and not any(is_name(node, "agent_card") for node in rw.tree.all(cst.Name)):
        rw.report(definition.name, Topic.SIGNATURE, "DefaultRequestHandler now needs `agent_card`.")
    elif base == "DefaultRequestHandler" and any(name.startswith("on_") for name in methods):
        rw.report(definition.name, Topic.SIGNATURE, "The methods of a request handler now take protobuf requests.")
