"""The commands that a message suggests, which stand between backticks."""

import re
import shlex
from collections.abc import Collection, Sequence

_SUGGESTED = re.compile(r"`(a2a-db(?: [^`]*)?)`")


def aimed_at(text: str, options: Sequence[str], only: Collection[str] | None = None) -> str:
    """Add options, given as names and values in turn, to each suggested command that lacks them, or `only` to some."""

    def complete(match: re.Match[str]) -> str:
        if only is not None and not any(f"{match[1]} ".startswith(f"a2a-db {command} ") for command in only):
            return match[0]
        pairs = zip(options[::2], options[1::2], strict=True)
        return f"`{match[1]}{''.join(f' {shlex.join(pair)}' for pair in pairs if f' {pair[0]} ' not in match[1])}`"

    return _SUGGESTED.sub(complete, text)
