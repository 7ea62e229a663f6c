"""Prints the public surface of the installed a2a-sdk as JSON. Run by that release's own Python."""

import ast
import enum
import importlib
import inspect
import json
import re
import types
import typing
import warnings
from pathlib import Path

import a2a

ROOT = Path(a2a.__file__).parent
# Generated code and the SDK's own migrations are no API of an agent; the codemod knows them only as modules.
OPAQUE = re.compile(r"\.(migrations|compat\.v0_3|a2a_db_cli)|_pb2|\._")
PLAIN = {str: "str", bool: "bool", int: "int", float: "float"}


def modules():
    for path in sorted(ROOT.rglob("*.py")):
        yield ".".join(("a2a", *path.relative_to(ROOT).with_suffix("").parts)).removesuffix(".__init__"), path


def public_names(path):
    """The names that a module defines or exports, and the SDK's names that it only imports."""
    own, borrowed = set(), set()
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            own.add(node.name)
        elif isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith("a2a")):
            borrowed.update(alias.asname or alias.name for alias in node.names)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if getattr(target, "id", "") == "__all__":
                    own.update(ast.literal_eval(node.value))
                own.add(getattr(target, "id", "_"))
    own = {name for name in own if not name.startswith("_") and name != "logger"}
    return own, {name for name in borrowed - own if not name.startswith("_")}


def kind(annotation):
    """An annotation in the codemod's notation: `Task`, `list[Part]`, `dict`, `A|B`; a final `?` allows None."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        members = sorted(kind(member) for member in arguments if member is not type(None))
        return "|".join(members) + "?" * (type(None) in arguments)
    if origin is typing.Literal:
        return "str"
    if origin is list:
        return f"list[{kind(arguments[0])}]"
    if origin is dict:
        return "dict" if arguments[1] is typing.Any else f"map[{kind(arguments[1])}]"
    if origin is None and getattr(annotation, "__module__", "").startswith("a2a"):
        return annotation.__name__
    return PLAIN.get(annotation, "any") if isinstance(annotation, type) else "any"


def signature(function):
    """`a b= *c= ** -> Kind`: `=` marks a default, and `*` a parameter that only a keyword can give."""
    found = inspect.signature(function)
    marks = {inspect.Parameter.KEYWORD_ONLY: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    parameters = [
        "**" if p.kind is p.VAR_KEYWORD else marks.get(p.kind, "") + p.name + "=" * (p.default is not p.empty)
        for p in found.parameters.values()
        if p.name != "self" and p.kind is not p.VAR_POSITIONAL
    ]
    return f"{' '.join(parameters)} -> {kind(found.return_annotation)}".strip()


def members(cls):
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("a2a"):
            for name, member in vars(base).items():
                if name == "__init__" or not name.startswith("_"):
                    if isinstance(member, property):
                        yield name, kind(inspect.signature(member.fget).return_annotation)
                    elif inspect.isfunction(member):
                        yield name, signature(member)


def describe(name, value, surface):
    if hasattr(getattr(value, "DESCRIPTOR", None), "fields"):
        surface["messages"][name] = " ".join(field.name for field in value.DESCRIPTOR.fields)
    elif hasattr(getattr(value, "DESCRIPTOR", None), "values"):
        surface["enums"][name] = dict(value.items())
    elif inspect.isclass(value) and issubclass(value, enum.Enum):
        surface["enums"][name] = {member.name: member.value for member in value}
    elif inspect.isclass(value) and hasattr(value, "model_fields"):
        surface["models"][name] = {field: kind(info.annotation) for field, info in value.model_fields.items()}
        defaults = {field: info.default for field, info in value.model_fields.items() if not info.is_required()}
        if name.endswith("Error") and {"code", "message"} <= set(defaults):
            surface["errors"][name] = {"code": defaults["code"], "message": defaults["message"]}
    elif inspect.isclass(value):
        surface["classes"][name] = dict(members(value))
        if isinstance(getattr(value, "message", None), str) and value.__module__ == "a2a.utils.errors":
            surface["errors"][name] = {"message": value.message}
    elif inspect.isfunction(value):
        surface["functions"][name] = signature(value)
    elif isinstance(value, str):
        surface["constants"][name] = value


def main():
    warnings.simplefilter("ignore")
    sections = ("names", "borrowed", "models", "messages", "enums", "errors", "classes", "functions", "constants")
    surface = {section: {} for section in sections}
    for name, path in modules():
        own, borrowed = (set(), set()) if OPAQUE.search(name) else public_names(path)
        surface["names"][name] = " ".join(sorted(own))
        if borrowed:
            surface["borrowed"][name] = " ".join(sorted(borrowed))
        # The contributed stores need their vendor's libraries, and 1.x has none of them.
        if own and not name.startswith(("a2a.contrib", "a2a.plugins.otel", "a2a.server.jsonrpc_models")):
            module = importlib.import_module(name)
            for public in sorted(own):
                describe(public, getattr(module, public), surface)
    print(json.dumps(surface))


if __name__ == "__main__":
    main()
