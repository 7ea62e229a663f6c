"""The kind of value that an expression had on 0.3, or None where the source does not show it."""

from collections.abc import Iterable
from typing import Any

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import alternatives, dotted, is_name, text
from a2a_db.codemod.analysis.scopes import Binding, Scopes

ROOT = sdk.OLD.models["Part"]["root"]
# The `kind` field of a part, and the field that only that class has.
PART_CLASSES = {"text": "TextPart", "file": "FilePart", "data": "DataPart"}
FILE_CLASSES = {"bytes": "FileWithBytes", "uri": "FileWithUri"}

_NONE = "None"
_TO_CORE = "a2a.compat.v0_3.conversions.to_core_"
# A `.parts` of something unknown may be another library's, until the code asks one of them for its `.root`.
_MAYBE_PART = "MaybePart"
_SEQUENCES = frozenset({"list", "List", "Sequence", "Iterable", "Iterator", "AsyncIterable", "AsyncIterator"})
_LITERALS: dict[type, str] = {
    cst.SimpleString: "str",
    cst.FormattedString: "str",
    cst.ConcatenatedString: "str",
    cst.Dict: "dict",
    cst.DictComp: "dict",
}


def join(kinds: Iterable[str | None]) -> str | None:
    distinct = set(kinds) - {_NONE}
    known = [kind for kind in distinct if kind]
    if len(known) != len(distinct) or not known:
        return None
    if len(known) == 1:
        return known[0]
    if any("[" in kind for kind in known):
        return _list_of(join(element(kind) for kind in known))
    return "|".join(sorted({member for kind in known for member in kind.split("|")}))


def element(kind: str | None) -> str | None:
    return kind[5:-1] if kind and kind.startswith("list[") else None


def _list_of(kind: str | None) -> str | None:
    return kind and f"list[{kind}]"


def _plain(kind: str | None) -> str | None:
    return None if kind is None or kind.startswith("any") else kind.rstrip("?")


def within(kind: str | None, family: Iterable[str]) -> bool:
    return kind is not None and set(kind.split("|")) <= set(family)


def field(kind: str | None, name: str) -> str | None:
    """A field's kind with its `?`, if every class of `kind` that has the field agrees on it."""
    found = {sdk.OLD.models.get(member, {}).get(name) for member in (kind or "").split("|")} - {None}
    return found.pop() if len(found) == 1 else None


def access(node: cst.CSTNode) -> tuple[cst.BaseExpression, str] | None:
    """The owner and the name in `owner.name` or `getattr(owner, "name", ...)`."""
    if type(node) is cst.Attribute:
        return node.value, node.attr.value
    return probe(node, "getattr")


def probe(node: cst.CSTNode, function: str) -> tuple[cst.BaseExpression, str] | None:
    if type(node) is cst.Call and is_name(node.func, function) and len(node.args) > 1:
        name = text(node.args[1].value)
        return (node.args[0].value, name) if name else None
    return None


class Kinds:
    def __init__(self, scopes: Scopes) -> None:
        self.scopes, self.tree = scopes, scopes.tree
        self._known: dict[cst.CSTNode, str | None] = {}
        self._tested = {
            dotted(call.args[0].value)
            for call in self.tree.all(cst.Call)
            if is_name(call.func, "isinstance", "hasattr") and call.args
        } - {None}

    def of(self, node: cst.CSTNode) -> str | None:
        if node not in self._known:
            # A value that is defined in terms of itself adds nothing to what its other definitions say.
            self._known[node] = _NONE
            self._known[node] = self._infer(node)
        kind = self._known[node]
        return None if kind == _NONE else kind

    def _or_none(self, node: cst.CSTNode) -> str | None:
        empty = isinstance(node, cst.List | cst.Tuple) and not node.elements
        return _NONE if empty or is_name(node, "None") else self.of(node) or self._known[node]

    def _infer(self, node: Any) -> str | None:
        kind = type(node)
        if kind in (cst.Name, cst.Attribute, cst.Subscript):
            declared = self._declared(node)
            return self._narrowed(node, declared) or declared
        if kind is cst.Call:
            return self._result(node)
        if kind is cst.Await:
            return self.of(node.expression)
        if kind is cst.NamedExpr:
            return self.of(node.value)
        if kind is cst.BooleanOperation:
            sides = [node.right] if type(node.operator) is cst.And else [node.left, node.right]
            return join(map(self._or_none, sides))
        if kind is cst.IfExp:
            # `p.root if hasattr(p, "root") else p` takes either form of a part.
            return (
                self.of(node.body) if self.of(node.body) == ROOT else join(map(self._or_none, (node.body, node.orelse)))
            )
        if kind is cst.List:
            return _list_of(join(self.of(item.value) for item in node.elements))
        if kind in (cst.ListComp, cst.GeneratorExp):
            return _list_of(self.of(node.elt))
        return _LITERALS.get(kind)

    def _declared(self, node: cst.Name | cst.Attribute | cst.Subscript) -> str | None:
        if isinstance(node, cst.Subscript):
            whole = self.of(node.value)
            return whole if element(whole) and isinstance(node.slice[0].slice, cst.Slice) else element(whole)
        if isinstance(node, cst.Attribute) and (enum := self.scopes.old(node.value)) in sdk.ENUM_PREFIXES:
            return enum if {**sdk.OLD.enums[enum], **sdk.NEW.enums[enum]}.get(node.attr.value) is not None else None
        if bindings := self.scopes.bindings(node):
            return join(map(self.bound, bindings))
        return self._member(node, node.value, node.attr.value) if isinstance(node, cst.Attribute) else None

    def _member(self, node: cst.CSTNode, owner: cst.BaseExpression, name: str) -> str | None:
        kind = self.of(owner)
        if name == "root" and (kind == _MAYBE_PART or within(kind, sdk.PARTS | {"Part"}) or self._is_part_test(node)):
            return ROOT
        if name == "parts" and kind is None:
            return f"list[{_MAYBE_PART}]"
        member = field(kind, name) or sdk.OLD.classes.get(kind or "", {}).get(name)
        return None if member and "->" in member else _plain(member)

    def _is_part_test(self, node: cst.CSTNode) -> bool:
        call = self.tree.call_taking(node)
        return call is not None and within(self._class_tested(call, dotted(node)), sdk.PARTS)

    def _class_tested(self, test: cst.CSTNode, subject: str | None) -> str | None:
        if type(test) is not cst.Call or not is_name(test.func, "isinstance") or len(test.args) != 2:
            return None
        if dotted(test.args[0].value) != subject:
            return None
        return join(self.annotated(member) for member in alternatives(test.args[1].value))

    def _narrowed(self, node: cst.BaseExpression, declared: str | None) -> str | None:
        if not self._tested or (subject := dotted(node)) not in self._tested:
            return None
        for test, truth in self.tree.facts(node):
            if truth and (tested := self._class_tested(test, subject)):
                return tested
            asked = probe(test, "hasattr")
            if truth and asked and declared == "Part" and dotted(asked[0]) == subject and asked[1] in PART_CLASSES:
                return PART_CLASSES[asked[1]]
        return None

    def bound(self, binding: Binding) -> str | None:
        if binding.annotation and (kind := self.annotated(binding.annotation.annotation)):
            return kind
        if binding.value:
            return self._or_none(binding.value)
        if binding.iterable:
            return element(self.of(binding.iterable))
        if type(binding.node) is cst.Param:
            return self._parameter(binding.node)
        handler = self.tree.parent[binding.node]
        return self.annotated(handler.type) if type(handler) is cst.ExceptHandler and handler.type else None

    def _parameter(self, param: cst.Param) -> str | None:
        """What an executor is given, or else what this module's own calls pass."""
        function = self.scopes.scope(param)
        if type(function) is not cst.FunctionDef:
            return None
        params = [p for p in function.params.params if not is_name(p.name, "self", "cls")]
        position = params.index(param) if param in params else None
        if self.is_executor_method(function) and position in (0, 1):
            return ("RequestContext", "EventQueue")[position]
        passed = []
        for call in self.tree.all(cst.Call):
            if (dotted(call.func) or "").endswith(function.name.value) and self.scopes.function(call) is function:
                passed += [
                    self._or_none(arg.value)
                    for at, arg in enumerate(call.args)
                    if is_name(arg.keyword, param.name.value) or (at == position and not arg.keyword and not arg.star)
                ]
        return join(passed)

    def is_executor_method(self, function: cst.FunctionDef) -> bool:
        owner, params = self.scopes.scope(function), function.params.params
        if function.name.value not in ("execute", "cancel") or type(owner) is not cst.ClassDef or len(params) < 3:
            return False
        declared = params[2].annotation and self.annotated(params[2].annotation.annotation)
        inherited = any((dotted(base.value) or "").endswith("AgentExecutor") for base in owner.bases)
        return inherited or declared == "EventQueue" or params[2].name.value == "event_queue"

    def _result(self, call: cst.Call) -> str | None:
        function = call.func
        if asked := probe(call, "getattr"):
            return self._member(call, *asked)
        if is_name(function, "list", "reversed", "sorted") and call.args:
            return _list_of(element(self.of(call.args[0].value)))
        if is_name(function, "next") and call.args:
            return element(self.of(call.args[0].value))
        if local := self.scopes.function(call):
            declared = local.returns and self.annotated(local.returns.annotation)
            return declared or join(map(self._or_none, self.scopes.returned(local)))
        path = self.scopes.qualified(function) or ""
        if path in ("json.load", "json.loads"):
            return "dict"
        if path == "typing.cast" and call.args:
            return self.annotated(call.args[0].value)
        if path.startswith(_TO_CORE):
            return path.removeprefix(_TO_CORE).title().replace("_", "")
        if path in sdk.FORMERLY:
            return sdk.FORMERLY[path]
        if path in sdk.OLD_PATHS or path in sdk.NEW_PATHS:
            found = (sdk.OLD if path in sdk.OLD_PATHS else sdk.NEW).functions.get(sdk.short(path))
            return _plain(sdk.signature(found).returns) if found else sdk.short(path)
        return self._method_result(function) if isinstance(function, cst.Attribute) else None

    def _method_result(self, method: cst.Attribute) -> str | None:
        name, owner = method.attr.value, self.of(method.value)
        if name in ("model_validate", "model_validate_json"):
            return self.scopes.old(method.value)
        if name == "model_copy":
            return owner
        found = sdk.OLD.classes.get(owner or "", {}).get(name)
        return _plain(sdk.signature(found).returns) if found else None

    def annotated(self, node: cst.BaseExpression) -> str | None:
        """The kind of the values that an annotation allows."""
        if node in self.tree.quoted:
            return self.annotated(self.tree.quoted[node])
        if isinstance(node, cst.BinaryOperation):
            return join(map(self.annotated, (node.left, node.right)))
        if isinstance(node, cst.Subscript):
            generic = sdk.short(dotted(node.value) or "")
            inner = [self.annotated(item.slice.value) for item in node.slice if isinstance(item.slice, cst.Index)]
            if generic in ("Optional", "Union"):
                return join(inner)
            if generic in _SEQUENCES:
                return _list_of(join(inner))
            return "dict" if generic in ("dict", "Dict") else None
        if isinstance(node, cst.Name) and node.value in (_NONE, "str", "dict"):
            return node.value
        return self.scopes.old(node)
