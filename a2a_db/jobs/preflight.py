"""What is found out before a content job's first write."""

from sqlalchemy import LargeBinary, func, literal, select

from a2a_db.batch import engine, keys
from a2a_db.database import Database
from a2a_db.errors import A2ADBError, UnreadableRowError
from a2a_db.formats import encryption
from a2a_db.names import Kind
from a2a_db.options import BatchOptions
from a2a_db.schema import shape
from a2a_db.schema.layout import Layout

KEY_REMEDY = "Give the agent's key with --encryption-key-file or A2A_DB_ENCRYPTION_KEY."


async def require(database: Database, layout: Layout, options: BatchOptions, *, quarantine: bool = False) -> None:
    if problem := await key_problem(database, layout, options):
        raise A2ADBError(f"{problem} {KEY_REMEDY} Nothing was changed.")
    await engine.check_replicas(database, options)
    for kind in layout.row_kinds if quarantine else ():
        known = shape.definition(layout.backend, kind, None, kind.value).c
        if extra := [name for name in layout.tables[kind].columns if name not in known]:
            raise A2ADBError(
                f"--quarantine would lose the columns {', '.join(extra)} of {layout.name(kind)}, which are not "
                "A2A's. Run without it, and move the rows that it lists yourself."
            )


async def key_problem(database: Database, layout: Layout, options: BatchOptions) -> str | None:
    """Say what is wrong if there are encrypted push configs and the keys open none of them."""
    for key in options.encryption_keys:
        encryption.cipher(key)
    if (table := layout.tables.get(Kind.PUSH)) is None:
        return None
    data, problem = table.sql.c.config_data, None
    prefix = encryption.TOKEN_PREFIX
    tokens = select(data).where(func.substr(data, 1, len(prefix)) == literal(prefix, LargeBinary))
    async for bounds in keys.cut(database, table, 5000):
        for (token,) in await database.query(tokens.where(keys.within(table, bounds))):
            if not options.encryption_keys:
                return f"{table.name} holds encrypted push configs, and no key was given."
            try:
                encryption.unseal(token, options.encryption_keys)
            except UnreadableRowError:
                problem = f"The given key decrypts none of the push configs in {table.name}."
            else:
                return None
    return problem
