"""MySQL: an engine for a URL."""

import asyncio
from typing import Any

from aiomysql import Connection, OperationalError
from pymysql.constants import CLIENT
from sqlalchemy import URL, NullPool
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from a2a_db.db import urls
from a2a_db.db.mysql import parameters, tls
from a2a_db.errors import UnreachableError


class _Connection(Connection):  # type: ignore[misc]
    """Decides on TLS before the login is sent. aiomysql goes on in plain text where the server offers none."""

    requires_tls = False

    async def _request_authentication(self) -> None:
        if not self.server_capabilities & CLIENT.SSL:
            if self.requires_tls:
                raise UnreachableError("the URL requires TLS, and the server does not offer it")
            self._ssl_context = None
            self.client_flag &= ~CLIENT.SSL
        await super()._request_authentication()


def create_engine(url: URL, driver: str) -> AsyncEngine:
    """Options that are not read here tune other clients and their pools, and are left out."""
    options = parameters.options(url)
    context, required = tls.settle(options)
    timeout = urls.whole_number("connect_timeout", options.get("connecttimeout", "10")) or None
    socket = options.get("socket")
    servers = [(None, None)] if socket else urls.servers(options.get("host", ""), options.get("port", ""))
    arguments = {
        "user": options.get("user"),
        # The driver sends a password as Latin-1, and the server has hashed its UTF-8.
        "password": options.get("password", "").encode().decode("latin-1"),
        "db": options.get("database"),
        "unix_socket": socket,
        "ssl": context if required or not socket else None,
        "auth_plugin": options.get("authplugin", ""),
        "init_command": options.get("initcommand"),
        "charset": "utf8mb4",
        "client_flag": CLIENT.FOUND_ROWS,
        "program_name": "a2a-db",
    }

    async def connect(**_: Any) -> Any:
        failures: list[Exception] = []
        for host, port in servers:
            connection = _Connection(host=host or "localhost", port=port or 3306, **arguments)
            connection.requires_tls = required
            try:
                # The driver's own timeout ends before the server's greeting.
                await asyncio.wait_for(connection._connect(), timeout)
            except (OperationalError, asyncio.TimeoutError) as error:
                failures.append(error)
            else:
                return connection
        raise failures[-1]

    return create_async_engine(
        urls.for_show(driver, [(socket, None)] if socket else servers, options.get("database")),
        poolclass=NullPool,
        hide_parameters=True,
        connect_args={"async_creator_fn": connect},
    )
