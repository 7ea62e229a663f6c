"""Whether the given keys open the encrypted push configs."""

from collections.abc import AsyncIterator

from sqlalchemy import LargeBinary, func, literal, select

from a2a_db.batch import scans
from a2a_db.checks.findings import Finding
from a2a_db.checks.situation import Situation
from a2a_db.db.database import Database
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import encryption
from a2a_db.names import Command, Kind
from a2a_db.options import BatchOptions
from a2a_db.schema.layout import Layout


async def key(situation: Situation) -> AsyncIterator[Finding]:
    if situation.command in (None, Command.ASSIGN_OWNERS):
        return
    if problem := await _key_problem(situation.database, situation.layout, situation.options):
        level = situation.blocks(Command.MIGRATE, Command.CONTRACT, Command.ROLLBACK, Command.CLEANUP)
        remedy = "Give the agent's key with --encryption-key-file or A2A_DB_ENCRYPTION_KEY."
        yield Finding(level, "encryption-key", problem, remedy)


async def _key_problem(database: Database, layout: Layout, options: BatchOptions) -> str | None:
    """Say what is wrong if there are encrypted push configs and the keys open none of them."""
    for given in options.encryption_keys:
        encryption.cipher(given)
    if (table := layout.tables.get(Kind.PUSH)) is None:
        return None
    data, problem = table.sql.c.config_data, None
    prefix = encryption.TOKEN_PREFIX
    tokens = select(data).where(func.substr(data, 1, len(prefix)) == literal(prefix, LargeBinary))
    async for page in scans.pages(database, table, tokens):
        for (token,) in page:
            if not options.encryption_keys:
                return f"{table.name} holds encrypted push configs, and no key was given."
            try:
                encryption.unseal(token, options.encryption_keys)
            except UnreadableRowError:
                problem = f"The given key decrypts none of the push configs in {table.name}."
            else:
                return None
    return problem
