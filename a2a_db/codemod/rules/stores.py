"""The database stores and the push sender, which become those of a2a_db.conversions."""

from functools import partial

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.nodes import keyword
from a2a_db.codemod.arguments import bind, with_arguments
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Outcome, Rewrite
from a2a_db.codemod.rules.calls import fit
from a2a_db.codemod.rules.sharing import shared

_SENDER = "BasePushNotificationSender"
_OUR_SENDER = "a2a_db.conversions.RollingPushNotificationSender"


def _is_set_up(rw: Rewrite) -> bool:
    """A module that imports our package has chosen its stores."""
    return any(path.startswith("a2a_db") for path in rw.imported)


def plan(rw: Rewrite) -> None:
    for definition in rw.tree.all(cst.ClassDef):
        for base in definition.bases:
            if (name := rw.scopes.old(base.value)) in sdk.OUR_STORES and not _is_set_up(rw):
                rw.planned[base.value] = partial(rw.use, sdk.OUR_STORES[name])
            elif name == _SENDER:
                rw.report(base, Topic.STORES, "This sender would give 0.3 webhooks 1.0 events.")
    for call in rw.tree.all(cst.Call):
        if rw.scopes.old(call.func) == _SENDER and "a2a_db.conversions.install" not in rw.imported:
            store = _task_store(rw, call)
            if (
                source := store
                and bind(call, ("httpx_client", "config_store"))
                and shared(rw, store, call, "task_store")
            ):
                rw.extra_arguments[call]["task_store"] = source
            else:
                reason = "This sender would give 0.3 webhooks 1.0 events. Ours needs the handler's task store too."
                rw.report(call, Topic.STORES, reason)


def _task_store(rw: Rewrite, sender: cst.Call) -> cst.BaseExpression | None:
    """The task store of the handler to which this sender is given."""
    for call in rw.tree.all(cst.Call):
        if rw.scopes.old(call.func) == "DefaultRequestHandler":
            args = bind(call, sdk.signature(sdk.OLD.classes["DefaultRequestHandler"]["__init__"]).positional) or {}
            if "task_store" in args and "push_sender" in args and rw.scopes.origin(args["push_sender"].value) is sender:
                return args["task_store"].value
    return None


def build(rw: Rewrite, call: cst.Call) -> Outcome:
    name = rw.scopes.old(call.func)
    if name in sdk.OUR_STORES and not _is_set_up(rw) and not keyword(call, "core_to_model_conversion"):
        return with_arguments(call, [rw.descend(arg) for arg in call.args], rw.use(sdk.OUR_STORES[name]))
    if name == _SENDER and rw.extra_arguments.get(call):
        ours = sdk.signature("httpx_client config_store task_store *push_url_validator= *plugins= ->")
        fitted = fit(rw, call, _SENDER, bind(call, ours.positional) or {}, ours)
        return None if fitted is None else with_arguments(call, fitted, rw.use(_OUR_SENDER))
    return None
