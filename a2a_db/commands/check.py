"""`a2a-db check`"""

from dataclasses import dataclass, replace

from a2a_db.batch.runner import Run
from a2a_db.batch.tally import Count, Rows, Tally
from a2a_db.checks import agents, costs, fleet, inquiry, leaving, losses, neighbours, survey
from a2a_db.checks.findings import Finding, Level, blinded, blockers, worst_first
from a2a_db.checks.rows import ASSIGN_OWNERS, IMPORT_UNNEEDED, Totals, of_rows
from a2a_db.checks.situation import Situation
from a2a_db.commands.downgrade import unwanted
from a2a_db.commands.results import after_deciding, by_table, undecided
from a2a_db.db.connecting import connect
from a2a_db.db.database import Database
from a2a_db.db.target import Target
from a2a_db.declarations import BASE
from a2a_db.errors import UsageError
from a2a_db.formats import V03, V10
from a2a_db.formats.notes import Note
from a2a_db.names import STEPS, Command, Kind, Phase
from a2a_db.options import BatchOptions, GateOptions
from a2a_db.phases import writers
from a2a_db.phases.advice import PLAIN_V10, next_command
from a2a_db.phases.watch import watching
from a2a_db.schema import inspection
from a2a_db.schema.layout import Layout
from a2a_db.schema.phase import contractible_kinds, current_phase

_BACK = (Command.ROLLBACK, Command.DOWNGRADE)


@dataclass
class Check:
    database: str
    step: str
    phase: Phase | None
    safe: bool
    findings: list[Finding]
    # By table name: what the conversion would do.
    tables: dict[str, Tally]
    next_step: str
    # Of `migrate`, `contract` or `rollback`.
    cost: costs.Cost | None = None

    @property
    def exit_code(self) -> int:
        return 3 if not self.safe else 4 if undecided(self.tables) else 0


async def check(
    target: Target, step: str | None = None, options: BatchOptions | None = None, gate: GateOptions | None = None
) -> Check:
    """Say whether the next step, or the named one, is safe. Reads every row and writes nothing."""
    if step not in (None, *STEPS):
        raise UsageError(f"There is no step {step!r}. The steps are {', '.join(STEPS)}.")
    async with connect(target) as database:
        layout, asked = await inspection.load(database), Command(step) if step else None
        return await examine(database, layout, asked, options or BatchOptions(), gate or GateOptions())


async def examine(
    database: Database, layout: Layout, asked: Command | None, options: BatchOptions, gate: GateOptions
) -> Check:
    phase = await current_phase(database, layout)
    command, finished = asked or next_command(phase), not asked and phase is Phase.CONTRACTED
    situation = Situation(database, layout, command, options)
    findings, rows = await inquiry.find(situation), Run({})
    if not blinded(findings):
        rows = await _read_rows(situation)
        findings += await inquiry.read_in_full(situation)
        if not _totals(rows).plain_v10(layout):
            findings += of_rows(phase, _totals(rows), findings, asked)
        findings += await _of_gates(situation, replace(gate, quiet_period=0) if finished else gate, rows)

    safe, tables = not blockers(findings), by_table(layout, rows)
    if not safe:
        advice = f"Clear the blockers, then run `a2a-db check{f' {asked.value}' if asked else ''}` again."
    elif not asked and _totals(rows).plain_v10(layout):
        advice = PLAIN_V10
    elif finished and layout.tables[Kind.TASKS].guarded and not any(tally.changed for tally in tables.values()):
        advice = after_deciding(tables, "contract", await _what_is_left(database, layout, findings, rows))
    else:
        advice = after_deciding(tables, "rollback" if command in _BACK else "contract", _go_ahead(command, findings))
    writes_rows = command in (Command.MIGRATE, Command.CONTRACT, Command.ROLLBACK) and not finished
    cost, savings = await costs.of_step(database, layout, rows) if writes_rows and not blinded(findings) else (None, [])
    return Check(database.address, command.value, phase, safe, worst_first(findings + savings), tables, advice, cost)


async def _read_rows(situation: Situation) -> Run:
    database, layout, options = situation.database, situation.layout, situation.options
    if situation.command in _BACK:
        return await survey.for_v03(database, layout, options, rollback=situation.command is Command.ROLLBACK)
    return await survey.for_v10(database, layout, options, migrate=situation.command is Command.MIGRATE)


async def _of_gates(situation: Situation, gate: GateOptions, rows: Run) -> list[Finding]:
    database, layout, command = situation.database, situation.layout, situation.command
    if command is Command.DOWNGRADE:
        return await losses.of_downgrade(database, layout, unwanted(layout, BASE), rows, force=False)
    if command is Command.CLEANUP:
        return await leaving.of_cleanup(situation, _totals(rows))
    if layout.expanded and command in (Command.CONTRACT, Command.ROLLBACK):
        return await _of_writers(database, layout, gate, command is Command.ROLLBACK)
    return []


def _totals(rows: Run) -> Totals:
    v10 = rows.total(Count.V10)
    not_v10 = sum(tally.read for tally in rows.tallies.values()) - v10
    return Totals(
        unowned=rows.total(Count.UNOWNED),
        # 1.0 content under another label is 0.3 to the SDK's own stores.
        v03=max(not_v10, sum(map(_mislabelled, rows.tallies.values()))),
        v10=v10,
        by_content=True,
    )


def _mislabelled(tally: Tally) -> int:
    return tally.notes.get(Note.WRONG_LABEL.value, Rows()).count


async def _of_writers(database: Database, layout: Layout, gate: GateOptions, backwards: bool) -> list[Finding]:
    findings = [f for f in await agents.ask(gate.agents, gate.access) if not (backwards and f.code == agents.OLD_CARD)]
    kinds, label = (layout.row_kinds, V10) if backwards else (await contractible_kinds(database, layout), V03)
    async with watching(database, layout, kinds, v10=backwards) as watch:
        _, during = await writers.observe(watch, gate.quiet_period, f"writes in the {label} format")
    instances = await fleet.seen_instances(database, layout, kinds)
    # Rolling stores will switch by themselves. Any other writer needs a redeploy between this check and the step.
    if not (instances and all(instance.follows_phase for instance in instances)):
        findings += (replace(f, level=Level.WARNING) for f in writers.unswitched_writer(during.by_v1, label).findings)
    return findings + writers.old_writer(during.by_v03).findings


def _go_ahead(command: Command, findings: list[Finding]) -> str:
    if command is Command.MIGRATE:
        return "Run `a2a-db migrate`."
    line = "a2a-db" if command is Command.EXPAND else f"a2a-db {command.value}"
    redeploy = any(finding.code == writers.UNSWITCHED for finding in findings)
    pipeline = " In a pipeline, add --yes." if command in (Command.CONTRACT, Command.ROLLBACK, Command.CLEANUP) else ""
    return f"{'Redeploy as described above, take' if redeploy else 'Take'} a backup, then run `{line}`.{pipeline}"


async def _what_is_left(database: Database, layout: Layout, findings: list[Finding], rows: Run) -> str:
    """After `contract`, when it has nothing more to convert."""
    if rows.total(Count.UNOWNED):
        return ASSIGN_OWNERS
    if behind := await neighbours.behind(database, layout):
        return f"This agent is done, but not {neighbours.listed(layout, behind)}. Run `a2a-db status --all`."
    if any(tally.problems for tally in rows.tallies.values()):
        return "Nothing else is left."
    if not any(finding.code == IMPORT_UNNEEDED for finding in findings):
        return "Keep a2a_db.conversions in the agent for the reason above, and run `a2a-db check` again later."
    return (
        "None: the move to 1.x is complete. "
        "Once the agent has dropped a2a_db.conversions, `a2a-db cleanup` removes our tables."
    )
