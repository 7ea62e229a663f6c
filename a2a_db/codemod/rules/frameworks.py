"""Frameworks that build the card or the stores themselves, so that the source has no line to change."""

import libcst as cst

from a2a_db.codemod.analysis.nodes import keyword
from a2a_db.codemod.results import Topic
from a2a_db.codemod.rewrite import Rewrite


def check(rw: Rewrite) -> None:
    for call in rw.tree.all(cst.Call):
        path = rw.scopes.qualified(call.func) or ""
        if not path.startswith(("google.adk.", "strands.")):
            continue
        if (path.endswith(".to_a2a") and not keyword(call, "agent_card")) or path.endswith(".AgentCardBuilder"):
            rw.report(call, Topic.FRAMEWORK, "On 1.x, Google ADK builds a card that 0.3 clients cannot read.")
        elif keyword(call, "task_store_uri") and not any(name.startswith("a2a_db") for name in rw.imported):
            rw.report(call, Topic.FRAMEWORK, "Google ADK builds a store here that does not find the tasks of 0.3.")
        elif path.endswith(".A2AServer"):
            rw.report(call, Topic.FRAMEWORK, "Strands Agents serves A2A only on a2a-sdk 0.3.")
