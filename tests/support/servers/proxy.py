"""A TCP proxy on loopback in front of a test server, whose connections can go silent.

Like a virtual address, it follows the server through a failover.
"""

import asyncio
import threading
from contextlib import suppress
from dataclasses import dataclass, field

from tests.support.servers.process import HOST


@dataclass(eq=False)
class _Link:
    silent: bool
    writers: list = field(default_factory=list)


class Proxy:
    """A context manager. A silent connection stays open at both ends and carries nothing, not even its closing."""

    def __init__(self, server):
        self._server = server
        self._links = []
        self._down = False
        self._trigger = None
        self.went_silent = threading.Event()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        listening = asyncio.start_server(self._serve, HOST, 0)
        self._listener = asyncio.run_coroutine_threadsafe(listening, self._loop).result()
        self.port = self._listener.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def url(self, database):
        """Without TLS, so that `silence_after` can read what is sent."""
        plain = "sslmode=disable" if self._server.engine_name == "postgresql" else "ssl-mode=DISABLED"
        return f"{self._server.url(database, user=self._server.operator, port=self.port)}?{plain}"

    def silence(self):
        """The open connections go silent for good, and so do new ones until `restore`."""
        self._down = True
        for link in self._links:
            link.silent = True
        self.went_silent.set()

    def silence_after(self, trigger):
        """Goes silent once the server has been sent the first bytes for which `trigger` is true."""
        self.went_silent.clear()
        self._trigger = trigger

    def restore(self):
        self._down = False

    async def _serve(self, from_client, to_client):
        link = _Link(self._down, [to_client])
        self._links.append(link)
        if link.silent:
            return
        try:
            from_server, to_server = await asyncio.open_connection(HOST, self._server.port)
        except OSError:
            to_client.close()
            return
        link.writers.append(to_server)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(
                self._carry(link, from_client, to_server, watched=True), self._carry(link, from_server, to_client)
            )

    async def _carry(self, link, reader, writer, watched=False):
        with suppress(OSError):
            while (data := await reader.read(2**16)) and not link.silent:
                writer.write(data)
                if watched and self._trigger and self._trigger(data):
                    self._trigger = None
                    self.silence()
                await writer.drain()
        if not link.silent:
            writer.close()

    async def _close(self):
        self._listener.close()
        for link in self._links:
            for writer in link.writers:
                writer.transport.abort()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
