"""What `check` and `status` find in the schema, the server and the fleet."""

import re
from collections.abc import Iterator, Sequence

from a2a_db.database import Database
from a2a_db.gates.findings import Finding, Level
from a2a_db.names import HEAD, Kind, Phase
from a2a_db.records.instances import Instance
from a2a_db.records.tables import AGENT_PRIVILEGES
from a2a_db.schema import plan
from a2a_db.schema.layout import Layout
from a2a_db.session import Session

_LONG_TRANSACTION = 5.0
_RECOMMENDED_SDK = (1, 4, 1)


def of_schema(layout: Layout) -> Iterator[Finding]:
    ddl = layout.backend.ddl(layout.backend)
    if layout.phase is None:
        if layout.stamps == [HEAD] and Kind.TASKS in layout.tables and not layout.agents:
            message = f"The stamp says {HEAD}, but the schema lacks {', '.join(layout.missing_columns())}."
            yield Finding(Level.WARNING, "false-stamp", message, "Run `a2a-db`.")
        return
    for index in layout.missing_indexes():
        yield Finding(
            Level.WARNING,
            "index-missing",
            f"There is no {index.removeprefix('a ')}, so lists are slow.",
            "Run `a2a-db`.",
        )
    if len(layout.stamps) > 1:
        yield Finding(
            Level.WARNING,
            "several-stamps",
            "The version table has several rows, which stops the SDK's tool.",
            "Run `a2a-db`.",
        )
    for table in (layout.tables[kind] for kind in layout.row_kinds):
        if table.columns["owner"].compares_loosely:
            yield Finding(
                Level.WARNING,
                "loose-owner",
                f"{table.name}.owner compares loosely: to the SDK's stores without a2a_db.conversions, Alice is alice.",
                f"This mends it, but copies the table and blocks writes meanwhile: {ddl.exact_owner(table)};",
            )
    if layout.phase is Phase.CONTRACTED and not layout.tables[Kind.TASKS].guarded:
        yield Finding(
            Level.WARNING,
            "guard-missing",
            "The phase is contracted, but 0.3 can still insert.",
            "Run `a2a-db contract`.",
        )
    for table_name, privileges in AGENT_PRIVILEGES.items():
        table_sql = next(table for table in layout.own.all() if table.name == table_name)
        if table_name in layout.bookkeeping and (grants := plan.missing_grants(layout, ddl, table_sql, privileges)):
            message = f"A role that writes tasks lacks rights on {table_name}, which the rolling stores need."
            yield Finding(Level.WARNING, "agent-privileges", message, f"Run: {'; '.join(grants)};")
    if waiting := [agent.tasks_table for agent in layout.push_sharers if not agent.phase.writes_v10]:
        message = (
            f"{layout.name(Kind.PUSH)} is shared with the agent of {', '.join(waiting)}, so it stays in the 0.3 format."
        )
        yield Finding(Level.INFO, "shared-push-table", message, "It is converted when the last of them is contracted.")


async def of_server(database: Database, layout: Layout, level: Level) -> list[Finding]:
    """Privileges, and transactions that would block a change of the schema. `level` is for the former."""

    async def ask(session: Session) -> list[Finding]:
        catalog, grants, holders = session.backend.catalog, dict[str, None](), dict[str, None]()
        blind = False
        for table in (layout.tables[kind] for kind in layout.row_kinds):
            grants.update(dict.fromkeys(await catalog.missing_privileges(session, table)))
            found = await catalog.long_transactions(session, table, _LONG_TRANSACTION)
            holders.update(dict.fromkeys(found or ()))
            blind |= found is None
        findings = []
        if grants:
            findings.append(
                Finding(
                    level, "privileges", "This role may not do all that a2a-db needs.", f"Run: {'; '.join(grants)};"
                )
            )
        if holders:
            message = (
                f"A change of the schema would have to wait for the transaction of {', '.join(list(holders)[:5])}."
            )
            findings.append(
                Finding(
                    Level.BLOCKER if layout.missing() and level is Level.BLOCKER else Level.WARNING,
                    "long-transaction",
                    message,
                    "Let it finish, or end it.",
                )
            )
        elif blind:
            message = "This role cannot see other roles' transactions, which might block a change of the schema."
            findings.append(
                Finding(Level.INFO, "transactions-hidden", message, f"Grant it {catalog.monitor_privilege}.")
            )
        return findings

    return await database.attempt(ask)


def of_fleet(instances: Sequence[Instance]) -> Iterator[Finding]:
    old = {
        i.sdk_version for i in instances if tuple(map(int, re.findall(r"\d+", i.sdk_version)[:3])) < _RECOMMENDED_SDK
    }
    if old:
        versions = ", ".join(sorted(old))
        message = f"Instances run a2a-sdk {versions}, which beside 0.3 can lose a turn or revive a finished task."
        yield Finding(Level.WARNING, "old-sdk", message, "Deploy a2a-sdk 1.4.1 or later.")


def of_rows(layout: Layout, *, unowned: int, v03: int, old_configs: int, estimated: bool) -> Iterator[Finding]:
    about = "about " if estimated else ""
    if old_configs and layout.phase in (None, Phase.EXPANDED, Phase.COMPAT):
        message = (
            "A 1.x instance sends 1.0 payloads to every webhook, "
            f"including those of {about}{old_configs:,} push configs in the 0.3 format."
        )
        yield Finding(
            Level.WARNING, "webhook-payloads", message, "Have the receivers accept both before 1.x is deployed."
        )
    if layout.phase is None:
        return
    reasons = [
        f"{about}{count:,} rows are {what}"
        for count, what in ((unowned, "unowned"), (v03, "in the 0.3 format"))
        if count
    ]
    remedies = [
        command for count, command in ((unowned, "`a2a-db owners assign`"), (v03, "`a2a-db contract`")) if count
    ]
    if reasons:
        message = f"The agent needs a2a_db.conversions: {' and '.join(reasons)}."
        yield Finding(Level.INFO, "import-needed", message, f"Keep it until after {' and '.join(remedies)}.")
    elif estimated:
        yield Finding(
            Level.INFO, "import-unknown", "The sample has no unowned or 0.3 row.", "`a2a-db check` reads every row."
        )
    elif layout.phase is Phase.CONTRACTED:
        yield Finding(
            Level.INFO,
            "import-unneeded",
            "Every row is owned and in the 1.0 format.",
            "The agent may drop a2a_db.conversions.",
        )
