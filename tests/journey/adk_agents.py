"""Google ADK's ways of serving an agent, with no model. Run in ADK's environment; prints a port for each way.

The working folder has card.json and the folder `agents`, and DATABASE_URL is set.
"""

import asyncio
import json
import os
import socket
import sys

import uvicorn
from sqlalchemy.ext.asyncio import create_async_engine


def built_by_to_a2a(**settings):
    from google.adk.a2a.utils.agent_to_a2a import to_a2a
    from google.adk.agents import BaseAgent

    from a2a_db.conversions import RollingTaskStore

    store = RollingTaskStore(create_async_engine(os.environ["DATABASE_URL"]))
    return to_a2a(BaseAgent(name="shop", description="A shop."), task_store=store, **settings)


def built_from_a_uri():
    from google.adk.cli.fast_api import get_fast_api_app

    return get_fast_api_app(agents_dir="agents", web=False, a2a=True, task_store_uri=os.environ["DATABASE_URL"])


WAYS = {
    "own card": built_by_to_a2a,
    "saved card": lambda: built_by_to_a2a(agent_card="card.json"),
    "uri": built_from_a_uri,
}


async def main():
    listeners = {way: socket.create_server(("127.0.0.1", 0)) for way in sys.argv[1:]}
    servers = {way: uvicorn.Server(uvicorn.Config(WAYS[way](), log_level="critical")) for way in listeners}
    print(json.dumps([listener.getsockname()[1] for listener in listeners.values()]), flush=True)
    await asyncio.gather(*(servers[way].serve([listener]) for way, listener in listeners.items()))


if __name__ == "__main__":
    asyncio.run(main())
