"""Every order in which two runs and a writer can act. A kill is an order in which one run acts no more."""

from dataclasses import replace
from itertools import combinations_with_replacement

import pytest

from a2a_db.names import Phase
from a2a_db.phases import forward, table
from a2a_db.phases.table import Event
from tests.phases import model
from tests.phases.model import OLD_ROWS, Run

# A question mark is a run that meets a silent agent.
PAIRS = [
    *combinations_with_replacement(["contract", "rollback"], 2),
    *(("contract", other) for other in ("migrate", "contract?", "rollback?")),
]
WRITERS = ["nobody", "a 0.3 insert", "a 1.x instance pinned to 0.3", "a 1.x instance pinned to 1.0"]
AT_REST = (Phase.EXPANDED, Phase.COMPAT)


def writes(db, writer):
    """The writer's next move. A pinned instance can start at any moment, be seen or not, and be replaced."""
    if len(db.rows) > OLD_ROWS:
        return [db._replace(pinned=None)] if db.pinned else []
    if writer == "a 0.3 insert":
        return [] if db.guarded else [db._replace(rows=(*db.rows, None))]
    return [] if writer == "nobody" else [db._replace(rows=(*db.rows, writer[-3:]), pinned=writer[-3:])]


def explore(phase, commands, writer):
    """Check the rules at every step, and return every database that a kill could leave."""
    start = (model.at_rest(phase), tuple(map(Run, commands)))
    seen, pending = {start}, [start]
    while pending:
        db, runs = pending.pop()
        following = [(written, runs) for written in writes(db, writer)]
        for number, run in enumerate(runs):
            if run.end or (run.action[0] == "lock" and db.locked_by is not None):
                continue
            after, answer = model.act(db, number, *run.action)
            if after is not db:
                check_action(db, after, number, run.command, run.action, writer)
            if (moved := run.after(answer)).end:
                check_end(after, moved, commands, writer)
            following.append((after, (moved, runs[1]) if number == 0 else (runs[0], moved)))
        if runs[0].end and runs[1].end:
            assert not (db.guarded and db.standing.phase in AT_REST), "the guard is left in the way of 0.3"
        for state in following:
            if state not in seen:
                seen.add(state)
                pending.append(state)
    return {db._replace(locked_by=None, moved_by=None, pinned=None) for db, _ in seen}


def check_action(before, after, run, command, action, writer):
    was, now, old_rows = before.standing.phase, after.standing.phase, after.rows[:OLD_ROWS]
    assert not command.endswith("?"), "a silent agent changed something"
    assert now not in AT_REST or "1.0" not in old_rows, "converted rows in a phase that invites 0.3"
    assert now is not Phase.CONTRACTED or set(old_rows) == {"1.0"}, "contracted with rows left"
    if was.writes_v10 != now.writes_v10 and now.writes_v10 != (command == "contract"):
        v03_showed = command == "contract" and writer == "a 0.3 insert" and len(before.rows) > OLD_ROWS
        # Rows that 0.3 left before the start look the same to a run that is overtaken.
        assert before.moved_by == run or v03_showed or None in before.rows, "a run undid another's switch"
    if was is not now and action[1].event is Event.CONTRACT_ENDS:
        assert after.guarded and None not in after.rows, "contracted while 0.3 can insert, or has"
    assert not (was is Phase.EXPANDED and now is not was and command == "rollback"), "rollback went forward"


def check_end(db, run, commands, writer):
    if run.end == "done":
        assert run.command != "contract" or (db.standing.phase is Phase.CONTRACTED and not run.world.saw_v03)
        assert run.command != "rollback" or db.standing.phase in AT_REST
    elif writer == "nobody" and not run.command.endswith("?"):
        assert {"contract", "rollback"} <= set(commands) or "migrate" in commands, "a healthy run was stopped"
    if run.command == "contract" and run.world.saw_v03 and run.answers[0].phase is not Phase.CONTRACTED:
        assert run.world.heeded_v03, "0.3 was seen, and the writers were left on 1.0"


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("phase", Phase, ids=lambda phase: phase.value)
def test_the_rules_hold_and_a_new_run_always_finishes(phase, writer):
    left = {db for commands in PAIRS for db in explore(phase, commands, writer)}

    contract, rollback = Run("contract"), Run("rollback")
    assert len(left) > 1
    for db in left:
        on, how = contract.alone(db)
        assert (how, on.standing.phase, set(on.rows), on.guarded) == ("done", Phase.CONTRACTED, {"1.0"}, True)
        back, how = rollback.alone(db)
        assert (how, back.standing.phase in AT_REST, "1.0" in back.rows, back.guarded) == ("done", True, False, False)


def test_it_notices_a_missing_step(monkeypatch):
    monkeypatch.setattr(
        forward, "STEPS", [step for step in forward.STEPS if step is not forward.sweep_behind_the_guard]
    )
    with pytest.raises(AssertionError, match=r"contracted while 0\.3 can insert"):
        explore(Phase.COMPAT, ("contract", "contract"), "a 0.3 insert")


def test_it_notices_a_wrong_transition(monkeypatch):
    withdrawal = replace(table.TRANSITIONS[Event.CONTRACT_WITHDRAWS], target=Phase.COMPAT)
    monkeypatch.setitem(table.TRANSITIONS, Event.CONTRACT_WITHDRAWS, withdrawal)
    with pytest.raises(AssertionError, match=r"undid another's switch|converted rows in a phase"):
        explore(Phase.COMPAT, ("contract", "contract"), "a 1.x instance pinned to 0.3")
