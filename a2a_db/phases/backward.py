"""The steps of `rollback`, and what it does when evidence stops it."""

from a2a_db.errors import PhaseChangedError
from a2a_db.names import Phase
from a2a_db.phases.passage import Passage, Step
from a2a_db.phases.table import Event
from a2a_db.phases.world import World

_QUESTION = (
    "An idle instance that writes 1.0 leaves no trace. "
    "Does every instance run the rolling stores, or have core_to_model_conversion again?"
)


async def ask_the_agents(run: Passage) -> None:
    run.learn(await run.world.ask_agents())


async def ask_the_operator(run: Passage) -> None:
    if run.start.phase is not Phase.ROLLING_BACK:
        await run.world.confirm(_QUESTION)


async def switch_the_writers(run: Passage) -> None:
    await run.switch(Event.ROLLBACK_BEGINS)


async def lift_the_guard(run: Passage) -> None:
    await run.world.match_guard_to_phase()


async def watch_for_unswitched_writers(run: Passage) -> None:
    run.learn(await run.world.watch_for_unswitched(to_v10=False))


async def finish(run: Passage) -> None:
    await run.report(Event.ROLLBACK_ENDS)
    if run.seen.phase not in (Phase.COMPAT, Phase.EXPANDED):
        raise PhaseChangedError("rollback", run.seen.phase)


STEPS: list[Step] = [
    ask_the_agents,
    ask_the_operator,
    switch_the_writers,
    lift_the_guard,
    watch_for_unswitched_writers,
    Passage.convert,
    Passage.sweep_up_stragglers,
    finish,
]


async def rollback(world: World) -> Phase:
    run = await Passage.begin(world)
    for step in STEPS:
        await step(run)
        # An instance that is already on 0.3 is a reason to hurry, not to refuse.
        if run.evidence.of_unswitched or run.evidence.doubts:
            raise run.refusal(await _stop(run))
    return run.seen.phase


async def _stop(run: Passage) -> str:
    """Leave the database as the evidence demands, and say how it is left."""
    if not run.evidence.of_unswitched:
        return "Nothing was changed."
    if await _may_withdraw(run) and (await run.report(Event.ROLLBACK_WITHDRAWS)).made:
        if run.origin is Phase.CONTRACTED:
            await run.world.match_guard_to_phase()
        return f"The phase is {run.seen.phase.value} again."
    return f"The phase stays {(await run.world.standing()).phase.value}. Run `a2a-db rollback` again afterwards."


async def _may_withdraw(run: Passage) -> bool:
    """Going forward again would have the rolling stores write what a 0.3 instance cannot read."""
    if run.origin is None or run.converting or run.evidence.of_v03:
        return False
    return not (await run.world.find_v03_inserts()).of_v03
