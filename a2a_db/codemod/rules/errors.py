"""Errors, which were models inside a ServerError and are now exceptions themselves."""

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import code, is_name
from a2a_db.codemod.arguments import bind, in_place_of, named, with_arguments
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite


def build(rw: Rewrite, call: cst.Call) -> Outcome:
    name = rw.scopes.old(call.func)
    if name == "ServerError":
        args = bind(call, ["error"])
        if not args or "error" not in args or is_name(error := args["error"].value, "None"):
            return None
        return in_place_of(call, rw.convert(error))
    if name not in sdk.OLD.errors or any(arg.keyword is None for arg in call.args):
        return None
    old, args = sdk.OLD.errors[name], bind(call, []) or {}
    if "code" in args and code(args.pop("code").value) != str(old["code"]):
        rw.report(call, Topic.VALUE, f"In 1.x the class alone sets the code of {name}.")
        return None
    converted = [rw.descend(arg) for arg in args.values()]
    if "message" not in args and not rw.ported and old["message"] != sdk.NEW.errors[sdk.new_name(name)]["message"]:
        converted.insert(0, named("message", rw.string(str(old["message"]))))
    return with_arguments(call, converted, rw.source(call.func))


def unwrap(rw: Rewrite, node: cst.Attribute) -> Outcome:
    """`caught.error` is now the exception itself."""
    kind = rw.kind(node.value)
    if kind == "ServerError" and node.attr.value == "error":
        return rw.source(node.value)
    inner = isinstance(node.value, cst.Attribute) and rw.kind(node.value.value) == "ServerError"
    if (inner or kind in sdk.OLD.errors) and node.attr.value.startswith(("code", "model_")):
        rw.report(node, Topic.VALUE, f"An error is now a plain exception, with no `{node.attr.value}`.")
    return None
