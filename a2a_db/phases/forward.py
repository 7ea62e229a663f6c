"""The steps of `contract`, and what it does when evidence stops it."""

import logging

from a2a_db.errors import PhaseChangedError
from a2a_db.names import Phase
from a2a_db.phases.passage import Passage, Step
from a2a_db.phases.table import Event
from a2a_db.phases.world import World

log = logging.getLogger(__name__)

_QUESTION = "An idle 0.3 instance leaves no trace, and cannot read 1.0 rows. Is every 0.3 instance gone for good?"


async def ask_the_agents(run: Passage) -> None:
    run.learn(await run.world.ask_agents())


async def watch_for_v03(run: Passage) -> None:
    run.learn(await run.world.watch_for_v03())


async def ask_the_operator(run: Passage) -> None:
    if not run.start.phase.writes_v10:
        await run.world.confirm(_QUESTION)


async def switch_the_writers(run: Passage) -> None:
    await run.switch(Event.CONTRACT_BEGINS)
    if not run.seen.phase.writes_v10:
        raise PhaseChangedError("contract", run.seen.phase)


async def watch_for_unswitched_writers(run: Passage) -> None:
    run.learn(await run.world.watch_for_unswitched(to_v10=True))


async def set_the_guard(run: Passage) -> None:
    await run.world.match_guard_to_phase()


async def sweep_behind_the_guard(run: Passage) -> None:
    run.learn(await run.world.sweep(run.seen))


async def finish(run: Passage) -> None:
    await run.report(Event.CONTRACT_ENDS)
    if run.seen.phase is not Phase.CONTRACTED:
        raise PhaseChangedError("contract", run.seen.phase)


STEPS: list[Step] = [
    ask_the_agents,
    watch_for_v03,
    ask_the_operator,
    switch_the_writers,
    watch_for_unswitched_writers,
    Passage.convert,
    Passage.sweep_up_stragglers,
    set_the_guard,
    sweep_behind_the_guard,
    finish,
]


async def contract(world: World) -> Phase:
    run = await Passage.begin(world)
    for step in STEPS:
        await step(run)
        if run.evidence.findings:
            raise run.refusal(await _stop(run))
    return run.seen.phase


async def _stop(run: Passage) -> str:
    """Leave the database as the evidence demands, and say how it is left."""
    if run.start.phase is Phase.CONTRACTED:
        return "The phase stays contracted; `a2a-db rollback` goes back."
    if run.evidence.of_v03 and (run.seen.phase.writes_v10 or (await run.world.standing()).phase.writes_v10):
        return await _turn_back(run)
    if not run.evidence.of_unswitched:
        return "Nothing was changed."
    if not run.converting and (await run.report(Event.CONTRACT_WITHDRAWS)).made:
        await run.world.match_guard_to_phase()
        return f"The phase is {run.seen.phase.value} again. Rows that 1.x wrote meanwhile stay in the 1.0 format."
    phase = (await run.world.standing()).phase
    return f"The phase stays {phase.value}. Run `a2a-db contract` again to finish, or `a2a-db rollback` to go back."


async def _turn_back(run: Passage) -> str:
    log.info("A 0.3 instance is alive. Converting the 1.0 rows back, so that it can read them.")
    await run.report(Event.V03_APPEARS)
    await run.world.match_guard_to_phase()
    try:
        await run.convert(leftovers=True)
        await run.world.wait_for_stores()
        await run.world.sweep(run.seen)
        late = await run.world.sweep(run.seen)
    except PhaseChangedError as error:
        return str(error)
    run.learn(late)
    if not late.findings:
        await run.report(Event.CONTRACT_UNDONE if run.origin is Phase.EXPANDED else Event.ROLLBACK_ENDS)
    if run.seen.phase in (Phase.EXPANDED, Phase.COMPAT):
        return f"The phase is {run.seen.phase.value} again, and the 1.0 rows were converted back to 0.3."
    return f"The phase is {run.seen.phase.value}. Run `a2a-db rollback`, so that 0.3 can read every row."
