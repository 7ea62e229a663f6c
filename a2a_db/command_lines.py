"""The commands that a message suggests, which stand between backticks."""

import re
import shlex
from collections.abc import Sequence

_SUGGESTED = re.compile(r"`(a2a-db(?: [^`]*)?)`")


def aimed_at(text: str, options: Sequence[str]) -> str:
    """Add options, given as names and values in turn, to each suggested command that lacks them."""

    def complete(match: re.Match[str]) -> str:
        pairs = zip(options[::2], options[1::2], strict=True)
        return f"`{match[1]}{''.join(f' {shlex.join(pair)}' for pair in pairs if f' {pair[0]} ' not in match[1])}`"

    return _SUGGESTED.sub(complete, text)
