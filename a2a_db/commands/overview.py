"""`a2a-db status --all`"""

from dataclasses import dataclass, replace
from functools import partial

from a2a_db.checks.findings import Finding, Level
from a2a_db.command_lines import aimed_at
from a2a_db.commands.status import Status, describe
from a2a_db.db.connecting import connect
from a2a_db.db.registry import catalog_for
from a2a_db.db.target import Target
from a2a_db.errors import A2ADBError, UnreachableError
from a2a_db.names import Kind, Phase, Tables
from a2a_db.phases.advice import PLAIN_V10
from a2a_db.schema import inspection


@dataclass
class Agent:
    schema: str | None
    tasks_table: str
    # None if this role cannot look at the agent, for the reason in `error`.
    status: Status | None
    error: str | None = None

    @property
    def needs_attention(self) -> bool:
        return self.status is None or self.status.needs_attention


@dataclass
class Overview:
    database: str
    agents: list[Agent]
    next_step: str

    @property
    def needs_attention(self) -> bool:
        return not self.agents or any(agent.needs_attention for agent in self.agents)


async def status_of_all(target: Target) -> Overview:
    """The status of every agent, in every schema that the role can see, or in the one that the target names."""
    async with connect(target) as database:
        address, found = database.address, set[tuple[str | None, str]]()
        schemas = [target.tables.schema]
        if target.tables.schema is None:
            schemas += await database.read(catalog_for(database.backend).further_schemas)
        for schema in schemas:
            layout = await database.read(partial(inspection.look, names=Tables(schema=schema)))
            named = [layout.tables[Kind.TASKS]] if Kind.TASKS in layout.tables else []
            found.update((table.schema, table.name) for table in (*named, *layout.others[Kind.TASKS]))
    agents = [await _agent(target, Tables(name, schema=schema)) for schema, name in sorted(found, key=str)]
    return Overview(address, agents, _advice(agents))


async def _agent(target: Target, names: Tables) -> Agent:
    try:
        async with connect(replace(target, tables=names)) as database:
            layout = await database.read(partial(inspection.look, names=names))
            doubts = []
            if layout.push_candidates:
                message = f"It is not known which push config table belongs to {layout.scope}, so none is shown."
                remedy = f"Name it with {inspection.OPTIONS[Kind.PUSH]} when you expand this agent."
                doubts.append(Finding(Level.INFO, "push-table-unknown", message, remedy))
                layout.tables.pop(Kind.PUSH, None)
            status = await describe(database, layout)
            options = _options(names, unpaired=bool(doubts))
            own = [finding for finding in (*status.findings, *doubts) if finding.code != "other-agents"]
            status.findings = [replace(finding, remedy=aimed_at(finding.remedy, options)) for finding in own]
            status.next_step = aimed_at(status.next_step, options)
            return Agent(names.schema, names.tasks, status)
    except UnreachableError:
        raise
    except A2ADBError as error:
        return Agent(names.schema, names.tasks, None, str(error))


def _options(names: Tables, *, unpaired: bool) -> list[str]:
    schema = ["--schema", names.schema] if names.schema else []
    return [*schema, "--tasks-table", names.tasks, *([inspection.OPTIONS[Kind.PUSH], "NAME"] if unpaired else [])]


def _advice(agents: list[Agent]) -> str:
    if not agents:
        return "None: this role sees no A2A tables. Check the database URL."
    behind = (
        a.status
        for a in agents
        if a.status and a.status.phase is not Phase.CONTRACTED and a.status.next_step != PLAIN_V10
    )
    if first := next(behind, None):
        return f"For {first.tasks_table}: {first.next_step}"
    if any(agent.error for agent in agents):
        return "Run this again with a role that can read every agent's tables."
    return "Every agent is contracted. For each, `a2a-db check --tasks-table NAME` says what is left."
