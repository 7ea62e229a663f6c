"""Alembic's environment. It hands `upgrade`, `downgrade` and `current` to a2a-db's commands of the same names.

Alembic would run one revision after another, trusting the stamp. a2a-db compares what all of them declare with the
real tables. That lets one ALTER serve several revisions and a run repair a false stamp, and it keeps the gates.
"""

from alembic import context
from alembic.util import CommandError

from a2a_db.cli.root import root
from a2a_db.declarations import BASE

# Only a configured context says what it was asked for. It runs no SQL, so any dialect serves.
context.configure(dialect_name="sqlite")
asked = context.get_context().opts
name = asked["fn"].__name__

if name == "display_version":
    words = ["current", *["--check"] * getattr(context.config.cmd_opts, "check_heads", False)]
elif name in ("upgrade", "downgrade"):
    start = f"{asked['starting_rev']}:" if asked.get("starting_rev") else ""
    words = [name, *["--sql"] * context.is_offline_mode(), "--", f"{start}{asked['destination_rev'] or BASE}"]
else:
    raise CommandError("This environment does upgrade, downgrade and current. `upgrade head` also mends a false stamp.")

options = [f"--{option}" for option in context.get_x_argument()]
root.main([words[0], *options, *words[1:]], prog_name="a2a-db")
