"""Parts. One message, Part, stands for the three kinds of part, for their wrapper, and for both kinds of file."""

from collections.abc import Iterable

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.kinds import FILE_CLASSES, PART_CLASSES, ROOT, probe, within
from a2a_db.codemod.analysis.nodes import alternatives, dotted, is_name, text
from a2a_db.codemod.arguments import bind, in_place_of, named, with_arguments
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite

# The fields of Part, one of which is set in what used to be an instance of each class.
CONTENT = {
    "TextPart": ("text",),
    "DataPart": ("data",),
    "FilePart": ("raw", "url"),
    "FileWithBytes": ("raw",),
    "FileWithUri": ("url",),
}
FAMILY = frozenset({*CONTENT, "Part"})
FILE_FIELDS = {"bytes": "raw", "uri": "url", "name": "filename", "mime_type": "media_type"}


def build(rw: Rewrite, call: cst.Call) -> Outcome:
    if (model := rw.scopes.old(call.func)) not in FAMILY or (args := bind(call, ["root"])) is None:
        return None
    if model == "Part" and "root" in args:
        root = args["root"].value
        inner = from_mapping(rw, root) if isinstance(root, cst.Dict) else rw.convert(root)
        if rw.kind(root) == "dict" and not isinstance(root, cst.Dict):
            inner = None
        if inner is None:
            rw.report(call, Topic.PYDANTIC, "1.x does not make a Part from the JSON of a 0.3 part.")
        return inner and in_place_of(call, inner)
    if model == "Part":
        # 0.3 also made a Part from the keywords of the part inside it.
        old_style = "kind" in args or "file" in args or ("data" in args and rw.kind(args["data"].value) == "dict")
        if not old_style or (model := next((PART_CLASSES[key] for key in args if key in PART_CLASSES), None)) is None:
            return None
    return _part(rw, call, model, args)


def entries(node: cst.Dict) -> dict[str, cst.Arg] | None:
    """A dict display as keyword arguments, if all its keys are plain strings."""
    found = {text(item.key): cst.Arg(item.value) for item in node.elements if isinstance(item, cst.DictElement)}
    keyed = {key: arg for key, arg in found.items() if key}
    return keyed if len(keyed) == len(node.elements) else None


def from_mapping(rw: Rewrite, node: cst.Dict) -> cst.BaseExpression | None:
    args = entries(node) or {}
    model = next((PART_CLASSES[key] for key in args if key in PART_CLASSES), None)
    return _part(rw, cst.Call(cst.Name("_")), model, args) if model else None


def _part(rw: Rewrite, layout: cst.Call, model: str, given: dict[str, cst.Arg]) -> cst.BaseExpression | None:
    args = {field: arg for spelling, arg in given.items() if (field := sdk.field_name(model, spelling))}
    args.pop("kind", None)
    if model == "DataPart" and list(args) == ["data"]:
        data = named(None, rw.convert(args["data"].value), args["data"])
        return with_arguments(layout, [data], rw.use("a2a.helpers.new_data_part"))
    if model == "FilePart" and "file" in args:
        file = args.pop("file").value
        inner = entries(file) if isinstance(file, cst.Dict) else None
        if isinstance(file, cst.Call) and rw.scopes.old(file.func) in sdk.FILES:
            inner = bind(file, [])
            if not args and layout.args:
                return in_place_of(layout, rw.convert(file))
        if inner is None:
            # A file made elsewhere has already become a Part, which only lacks the metadata.
            return None if args or rw.kind(file) == "dict" else in_place_of(layout, rw.convert(file))
        args = {f: arg for key, arg in inner.items() if (f := sdk.field_name(_file_class(inner), key))} | args
    converted = []
    for field, arg in args.items():
        value = rw.source(arg.value)
        if field == "bytes":
            value = _decoded(rw, arg.value)
        elif field == "data":
            value = f"{rw.use('a2a.helpers.new_data_part')}({value}).data"
        converted.append(named(FILE_FIELDS.get(field, field), value, arg))
    return with_arguments(layout, converted, rw.use("a2a.types.Part"))


def _file_class(keys: Iterable[str]) -> str:
    return "FileWithBytes" if "bytes" in keys else "FileWithUri"


def _decoded(rw: Rewrite, value: cst.BaseExpression) -> str:
    """The bytes for which 0.3 took base64."""
    if isinstance(value, cst.Call) and isinstance(value.func, cst.Attribute) and value.func.attr.value == "decode":
        encoded = value.func.value
        if isinstance(encoded, cst.Call) and rw.scopes.qualified(encoded.func) == "base64.b64encode":
            return f"bytes({rw.source(encoded.args[0].value)})"
    return f"{rw.use('base64')}.b64decode({rw.source(value)})"


def has_content(rw: Rewrite, part: cst.BaseExpression, classes: Iterable[str]) -> str:
    fields = list(dict.fromkeys(field for name in classes for field in CONTENT[name]))
    if len(fields) == 1:
        return f"{rw.operand(part)}.HasField({rw.string(fields[0])})"
    return f"{rw.operand(part)}.WhichOneof({rw.string('content')}) in ({', '.join(map(rw.string, fields))})"


def is_instance(rw: Rewrite, call: cst.Call) -> Outcome:
    if not is_name(call.func, "isinstance") or len(call.args) != 2:
        return None
    subject, classes = call.args[0].value, alternatives(call.args[1].value)
    names = [name for node in classes if (name := rw.scopes.old(node)) in CONTENT]
    if len(names) != len(classes):
        return None
    if within(rw.kind(subject), FAMILY):
        return has_content(rw, subject, names)
    if dotted(subject) is None:
        return None
    return f"isinstance({rw.source(subject)}, {rw.use('a2a.types.Part')}) and {has_content(rw, subject, names)}"


def _is_root_test(rw: Rewrite, node: cst.CSTNode) -> bool:
    asked = probe(node, "hasattr")
    return asked is not None and asked[1] == "root" and within(rw.kind(asked[0]), {"Part", "MaybePart"})


def has_attribute(rw: Rewrite, call: cst.Call) -> Outcome:
    """`hasattr` told the kinds apart on 0.3. A protobuf message has all its fields at all times."""
    if not (asked := probe(call, "hasattr")):
        return None
    subject, name = asked
    if _is_root_test(rw, call):
        return "True"
    kind = rw.kind(subject)
    classes = FILE_CLASSES if within(kind, sdk.FILES) else PART_CLASSES if within(kind, FAMILY) else {}
    if name in classes and not rw.ported:
        return has_content(rw, subject, [classes[name]])
    if (name == "kind" and classes) or (name in FILE_FIELDS and classes is FILE_CLASSES):
        return "True"
    if sdk.is_message(kind) and name.startswith(("model_", "kind", "final")):
        rw.report(call, Topic.PYDANTIC, f"A protobuf message has no `{name}`, so this is now always false.")
    elif kind is None and name == "root":
        rw.report(call, Topic.VALUE, "If this is a Part, it no longer has a `root`.")
    return None


def without_root_test(rw: Rewrite, node: cst.BooleanOperation) -> Outcome:
    """`hasattr(part, "root") and ...`"""
    both = isinstance(node.operator, cst.And)
    return rw.source(node.right) if both and _is_root_test(rw, node.left) else None


def either_form(rw: Rewrite, node: cst.IfExp) -> Outcome:
    """`part.root if hasattr(part, "root") else part`"""
    return rw.source(node.body) if _is_root_test(rw, node.test) and rw.kind(node.body) == ROOT else None


def kind_test(rw: Rewrite, node: cst.Comparison) -> Outcome:
    """`part.root.kind == "text"`, and the same on events."""
    left, target = node.left, node.comparisons[0]
    if not isinstance(left, cst.Attribute) or left.attr.value != "kind" or len(node.comparisons) > 1:
        return None
    kind, value = rw.kind(left.value), text(target.comparator)
    if not isinstance(target.operator, cst.Equal | cst.NotEqual):
        return None
    if within(kind, sdk.PARTS) and value in PART_CLASSES:
        test = has_content(rw, left.value, [PART_CLASSES[value]])
        return test if isinstance(target.operator, cst.Equal) else f"not {test}"
    doubtful = {None: ("status-update", "artifact-update", "task"), "MaybePart": tuple(PART_CLASSES)}
    if value in doubtful.get(kind, ()):
        rw.report(node, Topic.VALUE, "If this is one of the SDK's objects, it no longer has a `kind`.")
    return None
