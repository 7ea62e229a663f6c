"""SQLite: transactions."""

from a2a_db.db.session import Session


class SQLiteSession(Session):
    _writing = False

    async def prepare(self) -> None:
        # While a commit waits for readers to finish, new readers wait for it.
        self._busy_timeout = await self.value("PRAGMA busy_timeout")
        await self.raw("PRAGMA busy_timeout = 100")

    async def release(self) -> None:
        await self.raw(f"PRAGMA busy_timeout = {self._busy_timeout}")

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
