"""Asking the agents and the operator for what the database cannot show."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence

from a2a_db.checks import agents
from a2a_db.checks.agents.connection import SILENT
from a2a_db.checks.findings import Finding, GateRefusedError, Level, blockers
from a2a_db.options import GateOptions
from a2a_db.phases.evidence import Evidence

log = logging.getLogger(__name__)

_INTERVAL = 1.0


async def until_answered(ask: Callable[[], Awaitable[Sequence[Finding]]], deadline: float) -> Evidence:
    """A pod that is being replaced is silent for a while, so silence is asked again until the deadline."""
    give_up, reported = time.monotonic() + deadline, set[str]()
    while True:
        findings = await ask()
        old = tuple(finding for finding in findings if finding.code == agents.OLD_CARD)
        doubts = tuple(finding for finding in blockers(findings) if finding not in old)
        left = give_up - time.monotonic()
        if old or left <= 0 or {finding.code for finding in doubts} != {SILENT}:
            for finding in findings:
                if finding.level is Level.WARNING:
                    log.warning("%s %s", finding.message, finding.remedy)
            return Evidence(of_v03=old, doubts=doubts)
        for message in sorted({finding.message for finding in doubts} - reported):
            reported.add(message)
            log.info("%s Asking again for up to %.0f s.", message, left)
        await asyncio.sleep(min(_INTERVAL, left))


def operator(gate: GateOptions, question: str) -> None:
    if not (gate.yes or (gate.confirm and gate.confirm(question))):
        remedy = "Run again when it is so." if gate.confirm else "With no terminal to ask on, pass --yes if it is so."
        unconfirmed = Finding(Level.BLOCKER, "not-confirmed", f"Not confirmed: {question}", remedy)
        raise GateRefusedError([unconfirmed], "Nothing was changed.")
