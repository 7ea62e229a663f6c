"""Runs an SDK client's operations for the test process: one JSON line in, one out, many at a time."""

import asyncio
import json
import sys
import traceback

import httpx


async def serve(connect, operations):
    clients = {}
    # Agents close idle connections, and a request that races that close fails with no fault of theirs.
    transport = httpx.AsyncHTTPTransport(limits=httpx.Limits(keepalive_expiry=1))

    async def answer(number, operation, url, bearer, stream, arguments):
        try:
            key = (url, bearer, stream)
            if key not in clients:
                headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}
                http = httpx.AsyncClient(transport=transport, headers=headers, timeout=30, trust_env=False)
                clients[key] = await connect(url, http, stream)
            reply = {"result": await operations[operation](clients[key], **arguments)}
        except Exception as error:
            reply = {"error": traceback.format_exception_only(error)[-1].strip()}
        print(json.dumps({"number": number, **reply}), flush=True)

    running = set()
    while line := await asyncio.to_thread(sys.stdin.readline):
        task = asyncio.create_task(answer(**json.loads(line)))
        running.add(task)
        task.add_done_callback(running.discard)
