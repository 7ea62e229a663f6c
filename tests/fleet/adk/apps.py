"""The ways in which an ADK agent gets a database task store. The first also runs on a2a-sdk 0.3."""

import os
from pathlib import Path

from sqlalchemy.ext.asyncio import create_async_engine

HERE = Path(__file__).parent


def through_to_a2a():
    from a2a.server.tasks import DatabaseTaskStore
    from google.adk.a2a.utils.agent_to_a2a import to_a2a
    from helper.agent import root_agent

    store = DatabaseTaskStore(create_async_engine(os.environ["DATABASE_URL"]))
    return to_a2a(root_agent, agent_card=str(HERE / "helper" / "agent.json"), rpc_path="a2a/helper", task_store=store)


def installed_through_to_a2a():
    from a2a_db.conversions import install

    install()
    return through_to_a2a()


def through_task_store_uri():
    from google.adk.cli.fast_api import get_fast_api_app

    options = {"web": False, "a2a": True, "use_local_storage": False}
    return get_fast_api_app(agents_dir=str(HERE), task_store_uri=os.environ["DATABASE_URL"], **options)
