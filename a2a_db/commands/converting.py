"""What `contract` and `rollback` do around their own steps."""

from collections.abc import Awaitable, Callable

from a2a_db.checks import inquiry
from a2a_db.checks.situation import Situation
from a2a_db.commands import recording
from a2a_db.options import GateOptions
from a2a_db.phases import live
from a2a_db.phases.world import World


async def run(steps: Callable[[World], Awaitable[object]], situation: Situation, gate: GateOptions) -> live.LiveWorld:
    await inquiry.require(situation)
    await recording.begin(situation.database, situation.layout)
    async with live.enter(situation, gate) as world:
        await (world.rehearse() if situation.options.dry_run else steps(world))
    # Where the SDK's tool did the expanding, our tables have only now been made.
    await recording.begin(situation.database, world.layout)
    return world
