"""Inside a command's process: the real command line, which stops before a statement when told to.

Progress is counted in ticks. A change, and the statement after it (often its COMMIT), take many, so
that random points fall where a fault can do harm and not mostly among the catalog queries.
"""

import os
import re
import sys

from sqlalchemy import Engine, event

from a2a_db import cli

CHANGE = re.compile(r"(^|; )\s*(SET STATEMENT .* FOR )?(ALTER|CREATE|DROP|INSERT|UPDATE|DELETE)\b")
TICKS_PER_CHANGE = 15


def main(arguments, output, pipe, ticks):
    os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), 1)
    os.dup2(1, 2)
    sys.stdout, sys.stderr = (open(number, "w", encoding="utf-8", closefd=False) for number in (1, 2))  # noqa: SIM115
    allowed, after_change = 0, False

    @event.listens_for(Engine, "before_cursor_execute")
    def tick(connection, cursor, statement, *_):
        nonlocal allowed, after_change
        change = bool(CHANGE.search(statement))
        ticks.value += TICKS_PER_CHANGE if change or after_change else 1
        after_change = change
        if ticks.value > allowed:
            pipe.send(" ".join(statement.split())[:70])
            allowed = ticks.value + pipe.recv()

    sys.argv[1:] = arguments
    cli.main()
