"""Our rolling stores, behind the same synchronous calls as an SDK release's stores in a `Driver`."""

from sqlalchemy.ext.asyncio import create_async_engine

from a2a_db.conversions import RollingPushNotificationConfigStore, RollingTaskStore
from tests.support.sql import _wait as wait
from tests.support.worker.v1 import Stores


class _Stores(Stores):
    def __init__(self, url, key):
        self.engine = create_async_engine(url, hide_parameters=True)
        self.tasks = RollingTaskStore(self.engine)
        self.configs = RollingPushNotificationConfigStore(self.engine, encryption_key=key)


class RollingStore:
    def __init__(self, url, key, user):
        self._stores, self._user = _Stores(url, key), user

    def __getattr__(self, method):
        def call(*args):
            return wait(getattr(self._stores, method)(self._user, *args))

        call.__name__ = method
        return call

    def close(self):
        wait(self._stores.engine.dispose())
