"""All that `contract` and `rollback` can see and do. `live` does it on a database, and the tests on a model."""

from typing import Protocol

from a2a_db.phases.evidence import Evidence
from a2a_db.phases.table import Move, Request, Standing


class World(Protocol):
    async def standing(self) -> Standing: ...

    async def record(self, request: Request) -> Move:
        """Move the phase if the table allows it."""

    async def ask_agents(self) -> Evidence: ...

    async def confirm(self, question: str) -> None:
        """Raise GateRefusedError unless the operator says yes."""

    async def watch_for_v03(self) -> Evidence:
        """Watch for one quiet period before the switch."""

    async def watch_for_unswitched(self, *, to_v10: bool) -> Evidence:
        """Give the rolling stores time to switch, then watch for one quiet period."""

    async def wait_for_stores(self) -> None: ...

    async def find_v03_inserts(self) -> Evidence:
        """Look for rows with no label, and leave them as they are."""

    async def match_guard_to_phase(self) -> None: ...

    async def convert(self, standing: Standing, *, leftovers: bool = False) -> Evidence:
        """Convert to the format of that phase every row or, with `leftovers`, those with the other label."""

    async def sweep(self, standing: Standing) -> Evidence:
        """Convert what has been written in the other format since, which is evidence of its writer."""
