"""PostgreSQL: an engine for a URL."""

import asyncio
from typing import Any
from urllib.parse import urlencode

import asyncpg
from sqlalchemy import URL, NullPool
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from a2a_db.db import urls
from a2a_db.db.postgresql import parameters

_NEXT_SERVER = (OSError, asyncio.TimeoutError, asyncpg.CannotConnectNowError, asyncpg.TargetServerAttributeNotMatched)


def create_engine(url: URL, driver: str) -> AsyncEngine:
    keywords = parameters.keywords(url)
    timeout = urls.whole_number("connect_timeout", keywords.pop("connect_timeout", "10")) or None
    servers = urls.servers(keywords.pop("host", ""), keywords.pop("port", ""))
    wanted = keywords.pop("target_session_attrs", None)
    # Of several servers the first may be a standby, so the primary is looked for first.
    default = ["primary", "any"] if len(servers) > 1 else ["any"]
    rounds = ["standby", "any"] if wanted == "prefer-standby" else [wanted] if wanted else default
    # asyncpg understands libpq's keywords, but only inside a DSN.
    dsn = f"postgresql://?{urlencode({'application_name': 'a2a-db', **keywords})}"

    async def connect(**_: Any) -> Any:
        """asyncpg has one timeout for all servers, so that a silent one would keep it from the others."""
        failures: list[Exception] = []
        for attributes in rounds:
            for host, port in servers:
                try:
                    return await asyncpg.connect(
                        dsn,
                        host=host,
                        port=port,
                        timeout=timeout,
                        target_session_attrs=attributes,
                        statement_cache_size=0,
                    )
                except _NEXT_SERVER as error:
                    failures.append(error)
        raise failures[-1]

    return create_async_engine(
        urls.for_show(driver, servers, keywords.get("dbname")),
        poolclass=NullPool,
        hide_parameters=True,
        connect_args={
            "async_creator_fn": connect,
            # Behind a pooler, a statement that has a name is not there on the next server connection.
            "prepared_statement_cache_size": 0,
            "prepared_statement_name_func": str,
        },
    )
