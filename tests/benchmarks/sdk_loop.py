"""What one would write without a2a-db: get and save each task through the SDK's store. Prints the seconds."""

import asyncio
import sys
import time

from a2a.server.context import ServerCallContext
from a2a.server.tasks import DatabaseTaskStore
from sqlalchemy.ext.asyncio import create_async_engine


async def main(url, ids):
    engine = create_async_engine(url)
    store = DatabaseTaskStore(engine, owner_resolver=lambda _: "legacy_v03_no_user_info")
    context = ServerCallContext()
    await store.get("warm-up", context)
    started = time.perf_counter()
    for task_id in ids:
        await store.save(await store.get(task_id, context), context)
    print(time.perf_counter() - started)
    await engine.dispose()


asyncio.run(main(sys.argv[1], sys.stdin.read().split()))
