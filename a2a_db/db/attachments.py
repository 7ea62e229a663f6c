"""What users have attached to the SDK's tables: triggers, views, indexes and the like."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Definition:
    # In words for the operator, such as "view".
    kind: str
    name: str
    text: str

    def __str__(self) -> str:
        return f"the {self.kind} {self.name}"


@dataclass(frozen=True)
class Trigger:
    """One of the user's that fires on UPDATE."""

    name: str
    # Its definition, with the body of its function.
    text: str
    # Whether it runs before each row is written, and so can change or drop the new row.
    before_row: bool
    # The columns after UPDATE OF, if it has that.
    columns: tuple[str, ...] = ()


@dataclass
class Attachments:
    generated_columns: set[str] = field(default_factory=set)
    triggers: list[Trigger] = field(default_factory=list)
    # Whether there may be triggers that this role cannot see.
    triggers_hidden: bool = False
    # Views, generated columns, indexes, checks and rules.
    definitions: list[Definition] = field(default_factory=list)


CHECK = "check constraint"
RULE = "rule"
GENERATED = "generated column"


def mentions(text: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE) is not None


def uses(sql: str | None, table: str, columns: Sequence[str] | None) -> bool:
    """Whether a definition names the table and one of the columns, for engines that keep no record of dependence."""
    code = re.sub(r"'[^']*'", "''", sql or "")
    return mentions(code, table) and (columns is None or any(mentions(code, name) for name in columns))


def views_over(table: str, views: Iterable[Definition]) -> list[Definition]:
    """The views that name the table, or one of those views."""
    names, found, others = [table], list[Definition](), list(views)
    while new := [view for view in others if any(mentions(view.text, name) for name in names)]:
        names, found, others = [view.name for view in new], found + new, [view for view in others if view not in new]
    return found
