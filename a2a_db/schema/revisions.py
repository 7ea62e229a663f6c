"""Naming the SDK's revisions, as Alembic's commands do."""

from a2a_db.declarations import BASE, chain, head
from a2a_db.errors import UsageError


def newest(stamps: list[str]) -> str:
    """The latest of the known revisions among `stamps`."""
    return max((stamp for stamp in stamps if stamp in chain()), key=chain().index, default=BASE)


def unknown(stamps: list[str]) -> list[str]:
    return [stamp for stamp in stamps if stamp not in chain()]


def resolve(name: str, current: str = BASE) -> str:
    """Resolve `head`, `base`, an id or its start, or a step such as `-1`, `+1` or `head-1`."""
    start, sign, steps = name.partition("-" if "-" in name else "+")
    start = {"": current, "head": head(), "heads": head()}.get(start, start)
    matches = [BASE] if start == BASE else [revision for revision in chain()[1:] if revision.startswith(start)]
    if name and len(matches) == 1 and (steps.isdecimal() or not sign):
        position = chain().index(matches[0]) + int(f"{sign}{steps}" or 0)
        if 0 <= position < len(chain()):
            return chain()[position]
    raise UsageError(f"There is no revision {name!r} from {current}. The revisions are {', '.join(chain())}.")
