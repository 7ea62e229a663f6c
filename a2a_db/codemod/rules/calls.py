"""Calls of the SDK's functions and methods, fitted to their new signatures."""

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.arguments import bind, named, with_arguments
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite
from a2a_db.codemod.rules import containers, enums, models

# Helpers whose successor has another name, and takes other arguments.
_SUCCESSORS = {
    "new_agent_text_message": "new_text_message",
    "new_agent_parts_message": "new_message",
    "new_task": "new_task_from_user_message",
}
_MODALITIES = """def are_modalities_compatible(server_output_modes: {0}, client_output_modes: {0}) -> bool:
    if not server_output_modes or not client_output_modes:
        return True
    return not set(server_output_modes).isdisjoint(client_output_modes)"""


def helper(rw: Rewrite, call: cst.Call) -> Outcome:
    """The helpers that 1.x renamed or dropped."""
    name = rw.scopes.old(call.func) or ""
    if name not in sdk.OLD.functions or (args := bind(call, sdk.signature(sdk.OLD.functions[name]).positional)) is None:
        return None
    if not sdk.signature(sdk.OLD.functions[name]).required <= set(args):
        return None
    if successor := _SUCCESSORS.get(name):
        args = {"user_message" if key == "request" else key: arg for key, arg in args.items()}
        fitted = fit(rw, call, successor, args, sdk.signature(sdk.NEW.functions[successor]))
        return None if fitted is None else with_arguments(call, fitted, rw.use(f"a2a.helpers.{successor}"))
    if name == "completed_task":
        state = f"{rw.use('a2a.types.TaskState')}.TASK_STATE_COMPLETED"
        converted = [named(key.replace("task_id", "id"), rw.convert(arg.value), arg) for key, arg in args.items()]
        converted.insert(2, named("status", f"{rw.use('a2a.types.TaskStatus')}(state={state})"))
        return with_arguments(call, converted, rw.use("a2a.types.Task"))
    if name == "build_text_artifact":
        part = f"{rw.use('a2a.types.Part')}(text={rw.source(args['text'].value)})"
        return f"{rw.use('a2a.types.Artifact')}(artifact_id={rw.source(args['artifact_id'].value)}, parts=[{part}])"
    if name == "get_file_parts":
        holds = f"part.HasField({rw.string('raw')}) or part.HasField({rw.string('url')})"
        return f"[part for part in {rw.operand(args['parts'].value)} if {holds}]"
    if name == "get_data_parts":
        holds = f"part.HasField({rw.string('data')})"
        return f"[{containers.as_json(rw, 'part.data')} for part in {rw.operand(args['parts'].value)} if {holds}]"
    if name == "are_modalities_compatible":
        return with_arguments(call, [rw.descend(arg) for arg in call.args], rw.define(name, _MODALITIES, "typing.Any"))
    return None


def _signatures(rw: Rewrite, function: cst.BaseExpression) -> tuple[str, str, str | None] | None:
    """The name of what is called, with its old signature and its new one."""
    if name := rw.scopes.old(function):
        if sdk.destination(rw.scopes.qualified(function) or "") is None:
            return None
        if name in sdk.OLD.functions:
            return name, sdk.OLD.functions[name], sdk.NEW.functions.get(name)
        owner, method = name, "__init__"
    elif isinstance(function, cst.Attribute):
        owner, method = rw.kind(function.value) or "", function.attr.value
    else:
        return None
    old = sdk.OLD.classes.get(owner, {}).get(method, "")
    if "->" not in old or owner not in sdk.NEW.classes:
        return None
    return owner if method == "__init__" else f"{owner}.{method}", old, sdk.NEW.classes[owner].get(method)


def adapt(rw: Rewrite, call: cst.Call) -> Outcome:
    if not (found := _signatures(rw, call.func)):
        return _without_final(rw, call)
    name, old, new = found
    if new is None:
        # EventQueue() still makes a queue, through __new__.
        if name != "EventQueue":
            rw.report(call, Topic.REMOVED, f"1.x has no {name}.")
        return None
    before, after = sdk.signature(old), sdk.signature(new)
    if (args := bind(call, (after if rw.ported else before).positional)) is None:
        if before.positional != after.positional[: len(before.positional)] or after.required - before.required:
            rw.report(call, Topic.SIGNATURE, f"The arguments of {name} are hidden here, and changed in 1.x.")
        return None
    fitted = fit(rw, call, name, args, after)
    return None if fitted is None else with_arguments(call, fitted, rw.source(call.func))


def _without_final(rw: Rewrite, call: cst.Call) -> Outcome:
    """An updater that the source does not show to be one, in a call that only an updater takes."""
    method = call.func.attr.value if isinstance(call.func, cst.Attribute) else None
    if method not in ("update_status", "requires_input", "requires_auth") or rw.scopes.function(call):
        return None
    args = bind(call, sdk.signature(sdk.OLD.classes["TaskUpdater"][method]).positional)
    if args is None or "final" not in args or (rw.ported and args["final"].keyword is None):
        return None
    if "state" in args and rw.kind(args["state"].value) == "TaskState":
        fitted = fit(rw, call, "TaskUpdater", args, sdk.signature(sdk.NEW.classes["TaskUpdater"]["update_status"]))
        return None if fitted is None else with_arguments(call, fitted, rw.source(call.func))
    rw.report(call, Topic.SIGNATURE, "If this is a TaskUpdater, it no longer takes `final`.")
    return None


def fit(rw: Rewrite, call: cst.Call, name: str, args: dict[str, cst.Arg], new: sdk.Signature) -> list[cst.Arg] | None:
    """Arguments for the new signature. One whose position changed gets its keyword."""
    args = {key: arg for key, arg in args.items() if key != "final"}
    extra = {key: source for key, source in rw.extra_arguments.get(call, {}).items() if key not in args}
    unknown, missing = set(args) - new.names, new.required - set(args) - set(extra)
    if unknown or missing:
        change = f"no longer takes `{min(unknown)}`" if unknown else f"now needs `{min(missing)}`"
        rw.report(call, Topic.SIGNATURE, f"{name} {change}.")
        return None
    fitted: list[cst.Arg] = []
    in_place = True
    for at, (key, arg) in enumerate(args.items()):
        in_place = in_place and arg.keyword is None and new.positional[at : at + 1] == (key,)
        if key == "state":
            value: cst.BaseExpression | str = enums.as_member(rw, "TaskState", arg.value)
        else:
            value = models.value(rw, "list[Part]" if key == "parts" else "any", arg.value)
        fitted.append(named(None if in_place else key, value, arg))
    return fitted + [named(key, source()) for key, source in extra.items()]
