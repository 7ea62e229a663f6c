"""Every phase against every event."""

import pytest

from a2a_db.names import Phase
from a2a_db.phases.table import Event, Request, Standing, decide

# A dot stays; `origin` is where the run came from.
EXPECTED = """
                    expanded     compat       contracting   contracted    rolling-back
MIGRATE_ENDS        compat       .            .             .             .
CONTRACT_BEGINS     contracting  contracting  .             .             contracting
CONTRACT_WITHDRAWS  .            .            origin        .             .
CONTRACT_ENDS       .            .            contracted    .             .
V03_APPEARS         .            .            rolling-back  rolling-back  rolling-back
CONTRACT_UNDONE     .            .            .             .             expanded
ROLLBACK_BEGINS     .            .            rolling-back  rolling-back  .
ROLLBACK_WITHDRAWS  .            .            .             .             origin
ROLLBACK_ENDS       .            .            .             .             compat
"""
PHASES, *LINES = map(str.split, EXPECTED.strip().splitlines())
CELLS = {(Event[name], Phase(phase)): cell for name, *row in LINES for phase, cell in zip(PHASES, row, strict=True)}
ALWAYS_SAFE = (Event.MIGRATE_ENDS, Event.V03_APPEARS, Event.ROLLBACK_BEGINS)


@pytest.mark.parametrize("event", Event, ids=lambda event: event.name)
def test_every_phase(event):
    for phase in Phase:
        now, cell, origin = Standing(phase, 2), CELLS[event, phase], object()
        target = None if cell == "." else origin if cell == "origin" else Phase(cell)

        assert decide(Request(event, now, origin), now) is target
        unless_withdrawal = None if cell == "origin" else target
        assert decide(Request(event, now), now) is unless_withdrawal
        assert decide(Request(event, now, origin), now, converting=True) is unless_withdrawal
        earlier_stay = Request(event, Standing(phase, 1), origin)
        assert decide(earlier_stay, now) is (target if event in ALWAYS_SAFE else None)


def test_an_agent_with_no_record_can_begin():
    request = Request(Event.CONTRACT_BEGINS, Standing(Phase.EXPANDED))
    assert decide(request, Standing(Phase.EXPANDED, 1)) is Phase.CONTRACTING
