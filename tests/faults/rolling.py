"""Our rolling stores, behind the same synchronous calls as an SDK release's stores in a `Driver`."""

import asyncio

from sqlalchemy.ext.asyncio import create_async_engine

from a2a_db.conversions import RollingPushNotificationConfigStore, RollingTaskStore
from tests.support.worker.v1 import Stores


class _Stores(Stores):
    def __init__(self, url, key):
        self.engine = create_async_engine(url, hide_parameters=True)
        self.tasks = RollingTaskStore(self.engine)
        self.configs = RollingPushNotificationConfigStore(self.engine, encryption_key=key)


class RollingStore:
    """For one thread at a time."""

    def __init__(self, url, key, user):
        self._stores, self._user = _Stores(url, key), user
        self._loop = asyncio.new_event_loop()

    def __getattr__(self, method):
        return lambda *args: self._loop.run_until_complete(getattr(self._stores, method)(self._user, *args))

    def close(self):
        self._loop.run_until_complete(self._stores.engine.dispose())
        self._loop.close()
