"""SQLite: transactions."""

from typing import Any

from a2a_db.db.session import Session

# SQLite has no hash function of its own. This one has 64 bits, and its results hold only within a process.
HASH = "a2a_db_hash"
_SETTINGS = {
    # While a commit waits for readers to finish, new readers wait for it.
    "busy_timeout": 100,
    # In kB. A batch that outgrows the cache is written in pieces, and shuts out readers from the first of them.
    "cache_size": -16_000,
}


class SQLiteSession(Session):
    _writing = False

    async def prepare(self) -> None:
        self._given = {name: await self.value(f"PRAGMA {name}") for name in _SETTINGS}
        await self._set(_SETTINGS)
        driver: Any = (await self.connection.get_raw_connection()).driver_connection
        await driver.create_function(HASH, -1, lambda *values: hash(values))

    async def release(self) -> None:
        await self._set(self._given)

    async def _set(self, settings: dict[str, int]) -> None:
        for name, value in settings.items():
            await self.raw(f"PRAGMA {name} = {value}")

    async def begin(self, *, snapshot: bool = False) -> None:
        """Reads run outside a transaction, so that they hold no lock between statements."""

    async def begin_writing(self, lock: str = "IMMEDIATE") -> None:
        if not self._writing:
            await self.raw(f"BEGIN {lock}")
            self._writing = True

    async def end(self, *, commit: bool) -> None:
        if self._writing:
            self._writing = commit
            await self.raw("COMMIT" if commit else "ROLLBACK")
            self._writing = False
