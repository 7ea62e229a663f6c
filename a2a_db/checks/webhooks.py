"""Webhooks that still expect the payloads of 0.3, which only our sender gives them on 1.x."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sqlalchemy import select

from a2a_db.batch import scans
from a2a_db.batch.rows import Reader, Row
from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.rows import IMPORT_NEEDED
from a2a_db.checks.situation import Situation
from a2a_db.counting import counted
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V03, push_configs
from a2a_db.formats.notes import Note
from a2a_db.formats.tasks import FINISHED, STATES_TO_V03
from a2a_db.jobs.rows import ConfigFormat
from a2a_db.names import CONTENT, Kind, Phase
from a2a_db.schema.phase import current_phase

_FINISHED = {*FINISHED, *(STATES_TO_V03[state] for state in FINISHED)}
_HOSTS_SHOWN = 10
_NO_KEY = "hosts that only the encryption key shows"


@dataclass
class OldWebhooks:
    open_tasks: int = 0
    # The number of webhooks at each host. A URL's other parts may hold a secret.
    hosts: Counter[str] = field(default_factory=Counter)

    def describe(self) -> str:
        hosts = [host for host, _ in self.hosts.most_common(_HOSTS_SHOWN)]
        more = f" and {len(self.hosts) - len(hosts):,} more" * (len(self.hosts) > len(hosts))
        tasks = counted(self.open_tasks, "open task has", "open tasks have")
        return f"{tasks} webhooks that expect 0.3 payloads, at {', '.join(hosts)}{more}."


async def expecting_v03(situation: Situation) -> AsyncIterator[Finding]:
    if not (found := await count(situation)).open_tasks:
        return
    if await current_phase(situation.database, situation.layout) is Phase.CONTRACTED:
        remedy = "Keep a2a_db.conversions and its sender until those tasks have finished."
        yield Finding(Level.INFO, IMPORT_NEEDED, found.describe(), remedy)
    else:
        remedy = (
            "Deploy 1.x with RollingPushNotificationSender or install(). The SDK's own sender gives them 1.0 events."
        )
        yield Finding(Level.WARNING, "webhook-payloads", found.describe(), remedy)


async def count(situation: Situation) -> OldWebhooks:
    """Reads every push config. One that no key opens is counted, since it may expect 0.3."""
    database, tables, found = situation.database, situation.layout.tables, OldWebhooks()
    if Kind.PUSH not in tables or Kind.TASKS not in tables:
        return found
    reader = Reader(database.backend, Kind.PUSH, tables[Kind.PUSH], CONTENT[Kind.PUSH])
    form = ConfigFormat(situation.options.encryption_keys, situation.options.assume_timezone)
    # A page holds all the configs of its tasks.
    async for page in scans.pages(database, tables[Kind.PUSH], reader.select):
        old = [(row.key[0], host) for row in reader.rows(page) if (host := _host_if_old(form, row))]
        still_open = await _open(situation, list({task_id for task_id, _ in old})) if old else set()
        found.open_tasks += len(still_open)
        found.hosts.update(host for task_id, host in old if task_id in still_open)
    return found


def _host_if_old(form: ConfigFormat, row: Row) -> str | None:
    try:
        config = form.parse(row).v10
    except UnreadableRowError as error:
        return _NO_KEY if error.note == Note.UNDECRYPTABLE else None
    if push_configs.expected_version(config) != V03:
        return None
    with suppress(ValueError):
        if (host := urlsplit(config.get("url", "")).hostname) and host.isprintable():
            return str(host[:253])
    return "URLs that name no host"


async def _open(situation: Situation, task_ids: Sequence[str]) -> set[str]:
    backend, c = situation.database.backend, situation.layout.tables[Kind.TASKS].sql.c
    statement = select(c.id, backend.json_field(c.status, "state")).where(backend.among(c.id, task_ids))
    return {task_id for task_id, state in await situation.database.query(statement) if state not in _FINISHED}
