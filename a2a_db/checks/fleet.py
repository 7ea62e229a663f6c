"""The instances that report themselves, which only the rolling stores do."""

import re
from collections.abc import AsyncIterator

from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.db.database import Database
from a2a_db.names import Kind
from a2a_db.records import instances
from a2a_db.schema.layout import Layout

_RECOMMENDED_SDK = (1, 4, 1)


async def seen_instances(database: Database, layout: Layout, kinds: list[Kind]) -> list[instances.Instance]:
    return await instances.alive(database, layout.records, [layout.name(kind) for kind in kinds])


async def old_sdk(situation: Situation) -> AsyncIterator[Finding]:
    seen = await seen_instances(situation.database, situation.layout, situation.layout.row_kinds)
    old = {i.sdk_version for i in seen if tuple(map(int, re.findall(r"\d+", i.sdk_version)[:3])) < _RECOMMENDED_SDK}
    if old:
        versions = ", ".join(sorted(old))
        message = f"Instances run a2a-sdk {versions}, which beside 0.3 can lose a turn or revive a finished task."
        yield Finding(Level.WARNING, "old-sdk", message, "Deploy a2a-sdk 1.4.1 or later.")
