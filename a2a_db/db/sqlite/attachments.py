"""SQLite: what is attached to a table. It keeps only the text of each definition."""

import re
from collections.abc import Iterator

from a2a_db.db.attachments import CHECK, GENERATED, Attachments, Definition, Trigger, views_over
from a2a_db.db.session import Session
from a2a_db.db.table_info import TableInfo

_EVENT = re.compile(r"\b(INSERT|DELETE|UPDATE)(?:\s+OF\s(.*?))?\s+ON\s", re.IGNORECASE | re.DOTALL)
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[(),]""")


async def attachments(session: Session, table: TableInfo) -> Attachments:
    found, views = Attachments(), []
    generated = await session.rows("SELECT name FROM pragma_table_xinfo(:name) WHERE hidden > 1", name=table.name)
    found.generated_columns = {name.lower() for (name,) in generated}
    for kind, name, owner, text in await session.raw("SELECT type, name, tbl_name, sql FROM sqlite_master"):
        if kind == "view":
            views.append(Definition(kind, name, text))
        elif owner.lower() != table.name.lower() or text is None or name.startswith("a2a_db_"):
            continue
        elif kind == "index":
            found.definitions.append(Definition(kind, name, text))
        elif kind == "table":
            found.definitions += _in_table(text, found.generated_columns)
        elif (event := _EVENT.search(text)) and event[1].upper() == "UPDATE":
            before_row = "AFTER" not in text[: event.start()].upper().split()
            found.triggers.append(Trigger(name, text, before_row, tuple(re.findall(r"\w+", event[2] or ""))))
    found.definitions += views_over(table.name, views)
    return found


def _in_table(created: str, generated: set[str]) -> Iterator[Definition]:
    """The generated columns and checks in a CREATE TABLE."""
    depth = start = 0
    for token in _TOKEN.finditer(created):
        if depth == 1 and token[0] in ",)":
            item = created[start : token.start()].strip()
            name = re.sub(r"(?i)^CONSTRAINT\s+", "", item).split()[0].strip('"`[]')
            if name.lower() in generated:
                yield Definition(GENERATED, name, item)
            elif re.search(r"(?i)\bCHECK\s*\(", item):
                yield Definition(CHECK, name, item)
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 1 and token[0] in "(,":
            start = token.end()
