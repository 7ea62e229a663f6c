"""A database small enough to explore, and the real steps of `contract` and `rollback` run against it.

A run is the list of answers that it has had. Replaying them gives its next action, so runs can be copied freely.
"""

from contextlib import suppress
from typing import NamedTuple

from a2a_db.checks.findings import Finding, GateRefusedError, Level
from a2a_db.errors import PhaseChangedError
from a2a_db.names import Phase
from a2a_db.phases import backward, forward
from a2a_db.phases.evidence import Evidence
from a2a_db.phases.table import Event, Move, Request, Standing, decide

SIGN = (Finding(Level.BLOCKER, "sign", "", ""),)
OLD_ROWS = 2


class Db(NamedTuple):
    standing: Standing
    # The label of each row. The first two were there from the start; a writer may add a third.
    rows: tuple
    guarded: bool
    converting: bool = False
    # The run that holds the schema lock, and the one that last moved the phase.
    locked_by: int | None = None
    moved_by: int | None = None
    # The format of a 1.x instance that does not follow the phase.
    pinned: str | None = None


def at_rest(phase, **fields):
    rows = {Phase.EXPANDED: (None, None), Phase.COMPAT: ("0.3", "0.3"), Phase.CONTRACTED: ("1.0", "1.0")}
    passing = phase not in rows
    return Db(Standing(phase, 0), rows.get(phase, ("1.0", "0.3")), phase is Phase.CONTRACTED, passing, **fields)


def act(db, run, action, *arguments):
    """One indivisible action: the database after it, and the answer."""
    match action, arguments:
        case "look", ():
            return db, db.standing
        case "record", (request,):
            if (phase := decide(request, db.standing, converting=db.converting)) is None:
                return db, Move(db.standing, db.standing)
            after = Standing(phase, db.standing.since + 1)
            return db._replace(standing=after, converting=False, moved_by=run), Move(db.standing, after)
        case "labels", ():
            return db, db.rows
        case "new row", ():
            return db, db.rows[OLD_ROWS:]
        case "pinned", ():
            return db, db.pinned
        case "lock", ():
            return db._replace(locked_by=run), db.standing.phase.writes_v10
        case "guard", (on,):
            return db._replace(locked_by=None, guarded=on), None
        case "convert", (number, to_v10):
            if db.standing.phase.writes_v10 != to_v10:
                return db, db.standing.phase
            label = "1.0" if to_v10 else db.rows[number] and "0.3"
            return db._replace(rows=(*db.rows[:number], label, *db.rows[number + 1 :]), converting=True), None
    raise AssertionError(action)


class Unanswered(BaseException):
    pass


class Replay:
    """A `World` made of the indivisible actions."""

    def __init__(self, answers, silent):
        self._answers, self._silent, self._watched = iter(answers), silent, None
        # Whether the run has seen 0.3, and has since seen the writers on its format.
        self.saw_v03 = self.heeded_v03 = False

    def do(self, *action):
        for answer in self._answers:
            return answer
        raise Unanswered(*action)

    def _v03(self, seen):
        self.saw_v03 |= seen
        return Evidence(of_v03=SIGN * seen)

    async def standing(self):
        return self._note(self.do("look"))

    async def record(self, request):
        move = self.do("record", request)
        self._note(move.after)
        return move

    def _note(self, standing):
        self.heeded_v03 |= self.saw_v03 and not standing.phase.writes_v10
        return standing

    async def ask_agents(self):
        return Evidence(doubts=SIGN * self._silent)

    async def confirm(self, question):
        pass

    async def wait_for_stores(self):
        pass

    async def watch_for_v03(self):
        self._watched = self.do("new row")
        return self._look_again()

    def _look_again(self):
        before, self._watched = self._watched, self.do("new row")
        return self._v03(not before and self._watched == (None,))

    async def watch_for_unswitched(self, *, to_v10):
        unswitched = Evidence(of_unswitched=SIGN * (self.do("pinned") == ("0.3" if to_v10 else "1.0")))
        return unswitched + self._look_again() if to_v10 else unswitched

    async def find_v03_inserts(self):
        return self._v03(None in self.do("labels"))

    async def match_guard_to_phase(self):
        self.do("guard", self.do("lock"))

    async def convert(self, standing, *, leftovers=False):
        self._convert(range(len(self.do("labels"))), standing)
        return Evidence()

    async def sweep(self, standing):
        labels, to_v10 = self.do("labels"), standing.phase.writes_v10
        if to_v10 and None in labels:
            return self._v03(True)
        left = [number for number, label in enumerate(labels) if (label == "1.0") != to_v10]
        self._convert(left, standing)
        return Evidence(of_unswitched=SIGN * bool(left))

    def _convert(self, numbers, standing):
        for number in numbers:
            if phase := self.do("convert", number, standing.phase.writes_v10):
                raise PhaseChangedError("the model", phase)


async def migrate(world):
    return (await world.record(Request(Event.MIGRATE_ENDS))).after.phase


COMMANDS = {"contract": forward.contract, "rollback": backward.rollback, "migrate": migrate}


class Run:
    """A command after some answers: its next `action`, or else its `end`. A question mark meets a silent agent."""

    def __init__(self, command, answers=()):
        self.command, self.answers, self._following = command, answers, {}
        self.world = Replay(answers, silent=command.endswith("?"))
        self.action, self.end = None, "done"
        try:
            with suppress(StopIteration):
                COMMANDS[command.rstrip("?")](self.world).send(None)
        except Unanswered as waiting:
            self.action, self.end = waiting.args, None
        except GateRefusedError:
            self.end = "refused"
        except PhaseChangedError:
            self.end = "overtaken"

    def after(self, answer):
        if answer not in self._following:
            self._following[answer] = Run(self.command, (*self.answers, answer))
        return self._following[answer]

    def alone(self, db):
        run = self
        while run.action:
            db, answer = act(db, 0, *run.action)
            run = run.after(answer)
        return db, run.end
