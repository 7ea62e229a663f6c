"""Opening a database, and the boundary at which a driver's errors become ours."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy.exc import SQLAlchemyError

from a2a_db.db import urls
from a2a_db.db.database import Database
from a2a_db.db.registry import backend_for, backend_named, open_session
from a2a_db.db.target import Target
from a2a_db.db.trouble import Trouble
from a2a_db.errors import A2ADBError, BusyError, UnreachableError


@asynccontextmanager
async def connect(target: Target, *, create: bool = False) -> AsyncIterator[Database]:
    """Connect, and turn every error of the driver into one of ours. `create` allows a new SQLite file."""
    if isinstance(target.database, str):
        url = urls.parse(target.database)
        engine = backend_named(url.get_backend_name()).create_engine(url, create=create)
    else:
        engine = target.database
    database = Database(target, engine, backend_for(engine.dialect), open_session)
    try:
        try:
            await database.session()
        except Exception as error:
            # A connection that opened and was then lost is retried like any other.
            if not getattr(error, "connection_invalidated", False):
                raise UnreachableError(
                    f"Cannot connect to {database.address}: {database.describe(error)}. Check the database URL."
                ) from None
        yield database
    except (SQLAlchemyError, BusyError, OSError) as error:
        raise _translated(database, error).with_traceback(error.__traceback__) from None
    except Exception as error:
        if database.trouble(error) is None and database.backend.error_code(error) is None:
            raise
        raise _translated(database, error).with_traceback(error.__traceback__) from None
    finally:
        await database.disconnect()
        if engine is not target.database:
            await engine.dispose()


def _translated(database: Database, error: BaseException) -> A2ADBError:
    cause, gave_up = database.describe(error), f"Gave up after {database.target.deadline:g} s"
    trouble = database.trouble(error)
    if trouble is Trouble.BUSY:
        return A2ADBError(f"{gave_up}: {cause}. Run again when that has ended, or with a longer --deadline.")
    if trouble is Trouble.DISCONNECTED:
        return UnreachableError(f"{gave_up} without {database.address}: {cause}. Run again to resume.")
    if trouble is Trouble.READ_ONLY:
        return A2ADBError(f"{gave_up}: {database.address} is read-only ({cause}). Run again on the primary to resume.")
    if trouble is Trouble.DENIED:
        return A2ADBError(f"{database.address} refused: {cause}. `a2a-db check` names the missing grants.")
    return A2ADBError(f"{database.address} reported: {cause}. Mend that and run again; it is safe to.")
