"""Alembic's environment.

A revision runs no SQL. It declares what it adds, and `a2a_db.schema.plan` compares all the declarations
with the real tables. That is what lets one ALTER serve several revisions, and a run repair a false stamp.
"""

from alembic import context
from alembic.util import CommandError

from a2a_db.names import VERSION_TABLE

additions = context.config.attributes.get("additions")
if additions is None:
    raise CommandError("Run these revisions with `a2a-db`, which applies them without blocking traffic.")

# With no SQL to spell, any dialect serves.
context.configure(dialect_name="sqlite", version_table=VERSION_TABLE)
context.run_migrations(additions=additions)
