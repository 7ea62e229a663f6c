"""Synchronous SQL over the async drivers. It has a loop of its own, so async tests can call it too."""

import asyncio
import threading
from contextlib import contextmanager
from functools import cache

from sqlalchemy import NullPool, text
from sqlalchemy.ext.asyncio import create_async_engine


@cache
def _loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _wait(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, _loop()).result()


class Session:
    """One connection in autocommit."""

    def __init__(self, connection):
        self._connection = connection

    def sql(self, statement, /, **params):
        """Returns the rows as tuples, with JSON columns as text on every engine."""
        # With nothing to bind, a colon is part of the statement, as in a JSON literal.
        clause = text(statement if params else statement.replace(":", r"\:"))
        result = _wait(self._connection.execute(clause, params))
        return [tuple(row) for row in result] if result.returns_rows else []

    def many(self, statement, rows):
        _wait(self._connection.execute(text(statement), rows))


@contextmanager
def session(url, **connect_args):
    engine = create_async_engine(
        url,
        poolclass=NullPool,
        isolation_level="AUTOCOMMIT",
        json_deserializer=str,
        connect_args=connect_args,
    )
    connection = _wait(engine.connect().start())
    try:
        yield Session(connection)
    finally:
        # Unlike close(), this also works when a test has cut the connection.
        _wait(connection.invalidate())
        _wait(connection.close())
