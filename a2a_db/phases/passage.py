"""One run of `contract` or `rollback`: what it has seen, and whether the switch is its own."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from a2a_db.checks.findings import GateRefusedError
from a2a_db.names import Phase
from a2a_db.phases.evidence import Evidence
from a2a_db.phases.table import Event, Move, Request, Standing
from a2a_db.phases.world import World


@dataclass
class Passage:
    world: World
    # Where the run found the agent, and where it last saw it.
    start: Standing
    seen: Standing
    # The phase that this run switched away from, if it made the switch itself.
    origin: Phase | None = None
    # Whether the run has got as far as the rows.
    converting: bool = False
    _evidence: Evidence = Evidence()  # noqa: RUF009

    @classmethod
    async def begin(cls, world: World) -> "Passage":
        standing = await world.standing()
        return cls(world, standing, standing)

    @property
    def evidence(self) -> Evidence:
        return self._evidence

    def learn(self, evidence: Evidence) -> None:
        self._evidence += evidence

    async def report(self, event: Event) -> Move:
        move = await self.world.record(Request(event, self.seen, self.origin))
        self.seen = move.after
        return move

    async def switch(self, event: Event) -> None:
        if (move := await self.report(event)).made:
            self.origin = move.before.phase

    async def convert(self, *, leftovers: bool = False) -> None:
        self.converting = True
        self.learn(await self.world.convert(self.seen, leftovers=leftovers))

    async def sweep_up_stragglers(self) -> None:
        """A save that was in flight at the switch is forgiven once. A row that comes after that has a writer."""
        first = await self.world.sweep(self.seen)
        self.learn(Evidence(of_v03=first.of_v03))
        if first.of_unswitched and not first.of_v03:
            self.learn(await self.world.sweep(self.seen))

    def refusal(self, aftermath: str) -> GateRefusedError:
        return GateRefusedError(self._evidence.findings, aftermath)


Step = Callable[[Passage], Awaitable[None]]
