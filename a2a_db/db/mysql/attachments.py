"""MySQL and MariaDB: what is attached to a table."""

import re

from a2a_db.db.attachments import CHECK, GENERATED, Attachments, Definition, Trigger, views_over
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo

_HERE = "= COALESCE(:schema, DATABASE())"
# A line of SHOW CREATE TABLE, which is the one place where both servers give the expressions of indexes and checks.
_LINE = re.compile(r"""\s*(?P<start>[A-Z ]*?)\s*[`"](?P<name>.+?)[`"] (?P<rest>.*)""")


async def attachments(session: Session, table: TableInfo) -> Attachments:
    found = Attachments()
    [(_, created)] = await session.raw(f"SHOW CREATE TABLE {session.backend.qualified(table)}")
    for line in filter(None, map(_LINE.fullmatch, created.splitlines()[1:])):
        if line["start"].endswith("KEY"):
            found.definitions.append(Definition("index", line["name"], line["rest"]))
        elif " GENERATED ALWAYS AS " in line["rest"]:
            found.generated_columns.add(line["name"].lower())
            found.definitions.append(Definition(GENERATED, line["name"], line["rest"]))
        elif "CHECK (" in line["rest"]:
            found.definitions.append(Definition(CHECK, line["name"], line["rest"]))
    views = await session.rows(
        f"SELECT table_name, view_definition FROM information_schema.views WHERE table_schema {_HERE}",
        schema=table.schema,
    )
    found.definitions += views_over(table.name, (Definition("view", name, text or "") for name, text in views))
    triggers = await session.rows(
        "SELECT trigger_name, action_statement, action_timing FROM information_schema.triggers"
        f" WHERE event_object_schema {_HERE} AND event_object_table = :name AND event_manipulation = 'UPDATE'",
        schema=table.schema,
        name=table.name,
    )
    found.triggers = [Trigger(name, text or "", timing == "BEFORE") for name, text, timing in triggers]
    # Without the TRIGGER privilege, MySQL lists no triggers, and MariaDB leaves out their bodies.
    if triggers or session.backend.name == "mariadb":
        found.triggers_hidden = not all(trigger.text for trigger in found.triggers)
    else:
        grants = [line.partition(" ON ")[0] for (line,) in await session.raw("SHOW GRANTS")]
        found.triggers_hidden = not any("TRIGGER" in line or "ALL PRIVILEGES" in line for line in grants)
    return found
