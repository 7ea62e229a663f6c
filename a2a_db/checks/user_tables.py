"""Checks of what users have added to the SDK's tables."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence

from a2a_db.batch.protection import own_columns
from a2a_db.checks.findings import Finding, Level
from a2a_db.checks.situation import Situation
from a2a_db.db import bulk
from a2a_db.db.attachments import CHECK, RULE, Attachments, Definition, Trigger, mentions
from a2a_db.formats.tasks import STATES_TO_V10
from a2a_db.names import Command, Kind

ROW_COMMANDS = (Command.MIGRATE, Command.CONTRACT, Command.ROLLBACK, Command.ASSIGN_OWNERS)

_FORMATTED_COLUMNS = ("status", "history", "artifacts")
_LITERAL = re.compile(r"'((?:[^']|'')*)'")
# The keys whose values are spelled differently in the two formats, or that only one of them has.
_CHANGING_KEYS = {"state", "role", "kind", "file", "mimeType"}

_NAME = r"""["`\[]?(\w+)["`\]]?"""
_SETS_NEW = re.compile(
    rf"(?:(?:^|[;,]|\b(?:BEGIN|THEN|ELSE|LOOP|SET))\s*NEW\.{_NAME}\s*:?=|\bINTO\s+(?:STRICT\s+)?NEW\.{_NAME})", re.I
)
_ARGUMENTS = re.compile(r"EXECUTE FUNCTION [^(]*\(([^;]*)\);")
_COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/", re.S)
_DROPS_UPDATE = re.compile(r"\bRETURN\s+(?:NULL|OLD)\b|\bRAISE\s*\(\s*IGNORE", re.I)
_FAILS_UPDATE = re.compile(r"\bRAISE\s*(?:\(|'|EXCEPTION|SQLSTATE|USING)|\bSIGNAL\s", re.I)
# By this a trigger can tell our updates from others, and docs/batches.md says how.
_MARK = re.compile(r"a2a_db[._]writing")


async def attachments(situation: Situation) -> AsyncIterator[Finding]:
    if situation.command in (None, Command.DOWNGRADE, Command.CLEANUP):
        return
    database, layout = situation.database, situation.layout
    for kind in layout.tables if situation.command is Command.ASSIGN_OWNERS else layout.row_kinds:
        table = layout.tables[kind]
        attached = await bulk.attachments_of(database, table)
        own = own_columns(database.backend, kind, table, attached)
        for finding in (*_of_triggers(situation, table.name, attached, own), *_of_quarantine(situation, kind, own)):
            yield finding
        if kind is Kind.TASKS and situation.command is not Command.ASSIGN_OWNERS:
            for finding in _of_format(situation, attached):
                yield finding


def _of_triggers(situation: Situation, table: str, attached: Attachments, own: Sequence[str]) -> Iterator[Finding]:
    level = Level.WARNING if situation.options.allow_triggers else situation.blocks(*ROW_COMMANDS)
    way_out = "Have it pass over a2a-db's updates, as docs/batches.md shows, or drop it until the step is done."
    for trigger in attached.triggers:
        if _MARK.search(trigger.text) or (trigger.columns and {*trigger.columns} <= {*own}):
            continue
        text, subject = _COMMENT.sub("", trigger.text), f"The trigger {trigger.name} on {table}"
        if columns := ", ".join(_columns_set(trigger, text, table, own)):
            message = f"{subject} sets {columns}, and would do so in every row that a2a-db writes."
            yield Finding(level, "trigger-sets-columns", message, f"{way_out} --allow-triggers accepts the new values.")
        elif (trigger.before_row and _DROPS_UPDATE.search(text)) or _FAILS_UPDATE.search(text):
            message = f"{subject} can suppress or refuse an update, and would then stop the step half way."
            remedy = f"{way_out} If it lets every row through, pass --allow-triggers."
            yield Finding(level, "trigger-refuses-updates", message, remedy)
    if own and attached.triggers_hidden:
        message = f"This role cannot see the triggers on {table}. One that sets {', '.join(own)} would stop the step."
        yield Finding(Level.WARNING, "triggers-hidden", message, "Grant it TRIGGER, and check again.")
    for rule in (found for found in attached.definitions if found.kind == RULE):
        message = f"PostgreSQL cannot apply {rule} on {table} to the statement that writes a batch."
        remedy = f"Run ALTER TABLE {table} DISABLE RULE {rule.name}, and enable it again after the step."
        yield Finding(situation.blocks(*ROW_COMMANDS), "update-rule", message, remedy)


def _columns_set(trigger: Trigger, text: str, table: str, own: Sequence[str]) -> list[str]:
    """The columns that a trigger's text assigns to. What this misses, the write of each batch finds."""
    found = ["".join(names) for names in _SETS_NEW.findall(text)] if trigger.before_row else []
    # A ready-made function, such as moddatetime, takes the column's name as an argument.
    places = _ARGUMENTS.findall(text) if trigger.before_row else []
    updates = re.findall(
        rf"\bUPDATE\s+(?:\S+\.)?[\"`\[]?{re.escape(table)}\b[^;]*?\bSET\b(.*?)(?:\bWHERE\b|;)", text, re.I | re.S
    )
    found += [name for name in own if any(mentions(place, name) for place in (*places, *updates))]
    return list(dict.fromkeys(found))


def _of_quarantine(situation: Situation, kind: Kind, own: Sequence[str]) -> Iterator[Finding]:
    if situation.quarantine and own:
        table = situation.layout.name(kind)
        message = f"--quarantine would lose the columns {', '.join(own)} of {table}, which are not A2A's."
        remedy = "Run without it, and move the rows that it lists yourself."
        yield Finding(Level.BLOCKER, "own-columns", message, remedy)


def _of_format(situation: Situation, attached: Attachments) -> Iterator[Finding]:
    """What reads the content, and does not know the format that the rows are to get."""
    backwards = situation.command is Command.ROLLBACK
    step, known_states = (Command.ROLLBACK, STATES_TO_V10) if backwards else (Command.CONTRACT, STATES_TO_V10.values())
    candidates = [*attached.definitions, *(Definition("trigger", t.name, t.text) for t in attached.triggers)]
    names, found = list(_FORMATTED_COLUMNS), list[Definition]()
    # A view may read the state from a generated column, or from another view.
    while new := [each for each in candidates if each not in found and _depends(each, names, {*known_states})]:
        names, found = [each.name for each in new], found + new
    for definition in found:
        stops = definition.kind == CHECK
        effect = "would refuse the new rows" if stops else "would silently give other results"
        yield Finding(
            situation.blocks(step) if stops else Level.WARNING,
            "depends-on-format",
            f"After {step.value}, {definition} {effect}: it reads names that the two formats spell differently.",
            "Have it accept both spellings, such as 'completed' and 'TASK_STATE_COMPLETED', before that step.",
        )


def _depends(definition: Definition, names: Sequence[str], known_states: set[str]) -> bool:
    text = definition.text.replace("\\", "")
    words = {word for literal in _LITERAL.findall(text) for word in re.findall(r"[\w-]+", literal)}
    if not any(mentions(text, name) for name in names) or words & known_states:
        return False
    return bool(words & {*_CHANGING_KEYS, *STATES_TO_V10, *STATES_TO_V10.values()})
