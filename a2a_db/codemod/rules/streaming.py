"""The order of an executor's events: the task first, and only when it is new; a message or a task, never both.

Each `execute` is followed along all its paths, once for a new task and once for a follow-up.
"""

from dataclasses import dataclass, field
from functools import partial

import libcst as cst

from a2a_db.codemod.analysis.events import Event, Events
from a2a_db.codemod.analysis.nodes import dotted, is_name, keyword, walk
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Rewrite

# What may have opened the answer so far; None stands for nothing yet. No states at all mean that no path leads here.
States = frozenset[Event | None]
_NOWHERE: States = frozenset()
_START: States = frozenset({None})

_BOTH = "An answer is now one message, or a task and its updates. This can follow {}."
_UNSURE = "1.x needs the task before its first update, and the source does not show that it comes first here."
_REPLACED = "1.x ignores a task that is published when it already exists. Publish updates instead."


def plan(rw: Rewrite) -> None:
    events = Events(rw.kinds)
    for function in rw.tree.all(cst.FunctionDef):
        if function.name.value == "execute" and rw.kinds.is_executor_method(function):
            published = events.within(function.body)
            _Walk(rw, events, published, task_is_new=True).function(function, _START)
            _Walk(rw, events, published, task_is_new=False).function(function, _START)
    _check_chunks(rw)


def _check_chunks(rw: Rewrite) -> None:
    """0.3 dropped a chunk that was appended to no artifact. 1.x fails the task."""
    calls = [
        call
        for call in rw.tree.all(cst.Call)
        if is_name(getattr(call.func, "attr", None), "add_artifact") or rw.kind(call) == "TaskArtifactUpdateEvent"
    ]
    if calls and all(is_name(keyword(call, "append"), "True") for call in calls):
        rw.report(calls[0], Topic.STREAMING, "1.x fails a task whose first chunk of an artifact has `append=True`.")


@dataclass
class _Exits:
    returned: States = _NOWHERE
    broken: States = _NOWHERE
    continued: States = _NOWHERE
    # The states in which something inside the innermost `try` may raise.
    raised: States = _NOWHERE


@dataclass
class _Walk:
    rw: Rewrite
    events: Events
    published: frozenset[Event]
    task_is_new: bool
    exits: _Exits = field(default_factory=_Exits)
    stack: list[cst.FunctionDef] = field(default_factory=list)
    loops: int = 0

    def function(self, function: cst.FunctionDef, states: States) -> States:
        outer, self.exits = self.exits, _Exits()
        self.stack.append(function)
        states = self.block(function.body, states) | self.exits.returned
        self.stack.pop()
        outer.raised |= self.exits.raised
        self.exits = outer
        return states

    def block(self, block: cst.BaseSuite | cst.If | cst.Else | cst.Finally | None, states: States) -> States:
        if isinstance(block, cst.Else | cst.Finally):
            block = block.body
        for statement in [] if block is None else [block] if isinstance(block, cst.If) else block.body:
            if states == _START and self._opens_task(statement):
                states = frozenset({Event.TASK})
            self.exits.raised |= states
            states = self.statement(statement, states) if states else states
        return states

    def _opens_task(self, statement: cst.CSTNode) -> bool:
        """Plans to publish the task before a statement that starts with updates, if this is the place for it."""
        rw = self.rw
        if not self.task_is_new or self.loops or self.events.within(statement) != {Event.UPDATE}:
            return False
        if type(rw.tree.parent[statement]) is not cst.IndentedBlock:
            return False
        # Where another path answers with a message or a task of its own, only this branch may open a task.
        if isinstance(statement, cst.If) and self.published & {Event.MESSAGE, Event.TASK}:
            return False
        context, queue = self._parameter("RequestContext"), self._parameter("EventQueue")
        if not context or not queue or not self.stack[-1].asynchronous:
            return False
        if not rw.before[statement]:
            rw.before[statement].append(partial(_opening, rw, context, queue))
        return True

    def _parameter(self, kind: str) -> str | None:
        for param in self.stack[-1].params.params:
            [binding, *others] = self.rw.scopes.lookup(param.name.value, param)
            if not others and self.rw.kinds.bound(binding) == kind:
                return param.name.value
        return None

    def statement(self, node: cst.CSTNode, states: States) -> States:
        if isinstance(node, cst.If):
            states, truth = self.calls(node.test, states), self.events.truth(node.test, task_is_new=self.task_is_new)
            taken = self.block(node.body, states) if truth is not False else _NOWHERE
            return taken | (self.block(node.orelse, states) if truth is not True else _NOWHERE)
        if isinstance(node, cst.For | cst.While):
            return self.loop(node, states)
        if isinstance(node, cst.Try | cst.TryStar):
            outer, self.exits.raised = self.exits.raised, _NOWHERE
            done = self.block(node.body, states)
            raised, self.exits.raised = self.exits.raised, self.exits.raised | outer
            done = self.block(node.orelse, done).union(*(self.block(each.body, raised) for each in node.handlers))
            return self.block(node.finalbody, done)
        if isinstance(node, cst.With):
            return self.block(node.body, states)
        if isinstance(node, cst.Match):
            return states.union(*(self.block(case.body, states) for case in node.cases))
        if isinstance(node, cst.SimpleStatementLine):
            for small in node.body:
                states = self.statement(small, states)
            return states
        states = self.calls(node, states)
        exit_name = {cst.Return: "returned", cst.Break: "broken", cst.Continue: "continued"}.get(type(node))
        if exit_name:
            setattr(self.exits, exit_name, getattr(self.exits, exit_name) | states)
        return _NOWHERE if exit_name or isinstance(node, cst.Raise) else states

    def loop(self, node: cst.For | cst.While, states: States) -> States:
        outer = self.exits.broken, self.exits.continued
        self.exits.broken = self.exits.continued = _NOWHERE
        states = self.calls(node.iter if isinstance(node, cst.For) else node.test, states)
        self.loops += 1
        while not (after := self.block(node.body, states) | self.exits.continued) <= states:
            states |= after
        self.loops -= 1
        broken, (self.exits.broken, self.exits.continued) = self.exits.broken, outer
        endless = isinstance(node, cst.While) and is_name(node.test, "True")
        return broken | (_NOWHERE if endless else self.block(node.orelse, states))

    def calls(self, node: cst.CSTNode, states: States) -> States:
        for call in self.events.calls(node):
            function = self.rw.scopes.function(call)
            if function and function not in self.stack and self.events.within(function.body):
                states = self.function(function, states)
            elif event := self.events.of(call):
                states = self._new(call, event, states) if self.task_is_new else self._follow_up(call, event, states)
        return states

    def _new(self, call: cst.Call, event: Event, states: States) -> States:
        reason = None
        if Event.MESSAGE in states and event is not Event.DELEGATED:
            reason = _BOTH.format(Event.MESSAGE.value)
        elif Event.TASK in states and event in (Event.MESSAGE, Event.TASK):
            reason = _REPLACED if event is Event.TASK else _BOTH.format(Event.TASK.value)
        elif None in states and event in (Event.UPDATE, Event.UNKNOWN):
            reason = _UNSURE
        if reason:
            self.rw.report(call, Topic.STREAMING, reason)
        if event in (Event.UPDATE, Event.UNKNOWN, Event.DELEGATED):
            opened = Event.TASK if event is Event.UPDATE else Event.UNKNOWN
            return frozenset(state or opened for state in states)
        return frozenset({event})

    def _follow_up(self, call: cst.Call, event: Event, states: States) -> States:
        """Makes a task's opening conditional. An executor that only publishes finished tasks has no follow-ups."""
        rw = self.rw
        if event is not Event.TASK:
            return states
        line, context = rw.tree.statement(call), self._parameter("RequestContext")
        state = _state(rw, call.args[0].value)
        alone = isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1 and isinstance(line.body[0], cst.Expr)
        moved = any(
            node.attr.value == "current_task" and rw.tree.is_target(node) for node in rw.tree.all(cst.Attribute)
        )
        if state == "open" and alone and context and not moved:
            rw.planned[line] = partial(_only_if_new, rw, cst.ensure_type(line, cst.SimpleStatementLine), context)
        elif state != "finished" or self.published & {Event.UPDATE, Event.UNKNOWN}:
            rw.report(call, Topic.STREAMING, f"On a follow-up, {_REPLACED}")
        return states


def _state(rw: Rewrite, task: cst.BaseExpression) -> str | None:
    """Whether a task is only being opened, or is already finished."""
    if isinstance(task, cst.BooleanOperation):
        found = {_state(rw, task.left), _state(rw, task.right)}
    elif bindings := rw.scopes.bindings(task):
        found = {_state(rw, binding.value) if binding.value else None for binding in bindings}
        changes = (node for node in rw.tree.all(cst.Attribute) if rw.tree.is_target(node))
        if any((dotted(node) or "").startswith(f"{dotted(task)}.") for node in changes):
            return None
    elif isinstance(task, cst.Call):
        words = {node.value.lower().removeprefix("task_state_") for node in walk(task) if isinstance(node, cst.Name)}
        if words & {"completed_task", "completed", "failed", "rejected", "canceled"}:
            return "finished"
        opens = words & {"new_task_from_user_message", "submitted", "working"} or rw.scopes.old(task.func) == "new_task"
        return "open" if opens and not keyword(task, "artifacts") else None
    else:
        return "open" if (dotted(task) or "").endswith(".current_task") else None
    return found.pop() if len(found) == 1 else None


def _only_if_new(rw: Rewrite, line: cst.SimpleStatementLine, context: str) -> cst.If:
    body = cst.IndentedBlock([rw.descend(line).with_changes(leading_lines=())])
    return cst.If(cst.parse_expression(f"not {context}.current_task"), body, leading_lines=line.leading_lines)


def _opening(rw: Rewrite, context: str, queue: str) -> str:
    """The task that 0.3 made by itself. The SDK's helper would refuse an empty text, which 0.3 took."""
    state = f"{rw.use('a2a.types.TaskState')}.TASK_STATE_SUBMITTED"
    lines = [
        (0, f"if {context}.message and not {context}.current_task:"),
        (1, f"await {queue}.enqueue_event("),
        (2, f"{rw.use('a2a.types.Task')}("),
        (3, f"id={context}.task_id,"),
        (3, f"context_id={context}.context_id,"),
        (3, f"status={rw.use('a2a.types.TaskStatus')}(state={state}),"),
        (3, f"history=[{context}.message],"),
        (2, ")"),
        (1, ")"),
    ]
    return "".join(f"{rw.tree.module.default_indent * depth}{line}\n" for depth, line in lines)
