"""SQLite: transactions, and writing many rows at once."""

from a2a_db.db.session import Session


class SQLiteSession(Session):
    async def prepare(self) -> None:
        # While a commit waits for readers to finish, new readers wait for it.
        self.info["busy_timeout"] = await self.value("PRAGMA busy_timeout")
        await self.raw("PRAGMA busy_timeout = 100")

    async def release(self) -> None:
        await self.raw(f"PRAGMA busy_timeout = {self.info['busy_timeout']}")

    async def begin(self, *, snapshot: bool = False) -> None:
        """Reads run outside a transaction, so that they hold no lock between statements."""

    async def begin_writing(self) -> None:
        if not self.info.get("writing"):
            await self.raw("BEGIN IMMEDIATE")
            self.info["writing"] = True

    async def end(self, *, commit: bool) -> None:
        if self.info.get("writing"):
            self.info["writing"] = commit
            await self.raw("COMMIT" if commit else "ROLLBACK")
            self.info["writing"] = False
