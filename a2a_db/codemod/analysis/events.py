"""What an executor's calls publish."""

from enum import Enum

import libcst as cst

from a2a_db.codemod import sdk
from a2a_db.codemod.analysis.kinds import Kinds, within
from a2a_db.codemod.analysis.nodes import children, is_name, none_test

_PUBLISHERS = frozenset(sdk.OLD.classes["TaskUpdater"]) - {"__init__", "new_agent_message"}


class Event(Enum):
    TASK = "a task"
    MESSAGE = "a message"
    UPDATE = "an update"
    # The source does not show which.
    UNKNOWN = "something"
    # Another executor takes over, and answers for its own events.
    DELEGATED = "another executor's events"


class Events:
    def __init__(self, kinds: Kinds) -> None:
        self.kind, self.scopes = kinds.of, kinds.scopes
        self._calls: dict[cst.CSTNode, list[cst.Call]] = {}
        self._within: dict[cst.CSTNode, frozenset[Event]] = {}

    def calls(self, node: cst.CSTNode) -> list[cst.Call]:
        """The calls that a statement makes, in their order, without those of the functions that it defines."""
        if node not in self._calls:
            inner = () if type(node) in (cst.FunctionDef, cst.ClassDef) else children(node)
            found = [call for child in inner if type(child) is not cst.Name for call in self.calls(child)]
            self._calls[node] = [*found, node] if type(node) is cst.Call else found
        return self._calls[node]

    def of(self, call: cst.Call) -> Event | None:
        """What a call publishes itself. A call of a function of this module does not count."""
        method = getattr(call.func, "attr", None)
        if self.scopes.function(call) or self.scopes.old(call.func):
            return None
        if is_name(method, "enqueue_event") and call.args:
            kind = self.kind(call.args[0].value)
            if within(kind, ("TaskStatusUpdateEvent", "TaskArtifactUpdateEvent")):
                return Event.UPDATE
            return {"Task": Event.TASK, "Message": Event.MESSAGE}.get(kind or "", Event.UNKNOWN)
        if isinstance(call.func, cst.Attribute) and self.kind(call.func.value) == "TaskUpdater":
            return Event.UPDATE if call.func.attr.value in _PUBLISHERS else None
        passed = {self.kind(arg.value) for arg in call.args}
        if "EventQueue" in passed:
            return Event.DELEGATED if is_name(method, "execute") else Event.UNKNOWN
        return Event.UPDATE if "TaskUpdater" in passed else None

    def within(self, node: cst.CSTNode) -> frozenset[Event]:
        """All that a statement or a block may publish, through this module's functions too."""
        if node not in self._within:
            self._within[node] = frozenset()
            found: set[Event] = set()
            for call in self.calls(node):
                if function := self.scopes.function(call):
                    found |= self.within(function.body)
                elif event := self.of(call):
                    found.add(event)
            self._within[node] = frozenset(found)
        return self._within[node]

    def truth(self, test: cst.BaseExpression, *, task_is_new: bool) -> bool | None:
        """The outcome of a condition that depends only on whether the request continues a task."""
        test = self.scopes.origin(test.value if isinstance(test, cst.NamedExpr) else test)
        if isinstance(test, cst.Attribute) and self.kind(test.value) == "RequestContext":
            return {"current_task": not task_is_new, "message": True, "task_id": True}.get(test.attr.value)
        if isinstance(test, cst.BooleanOperation):
            sides = {self.truth(side, task_is_new=task_is_new) for side in (test.left, test.right)}
            decisive = isinstance(test.operator, cst.Or)
            return decisive if decisive in sides else None if None in sides else not decisive
        if isinstance(test, cst.UnaryOperation) and isinstance(test.operator, cst.Not):
            inner, negated = test.expression, True
        elif found := none_test(test):
            inner, negated = found
        else:
            return None
        truth = self.truth(inner, task_is_new=task_is_new)
        return None if truth is None else truth != negated
