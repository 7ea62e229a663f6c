"""Finding the walk that is under way, and starting one."""

import hashlib
import uuid
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import case, delete, func, insert, select

from a2a_db.batch.checkpoint import Range
from a2a_db.batch.ledger import TableLedger, progress
from a2a_db.db.database import Database
from a2a_db.db.session import Session
from a2a_db.records.scope import Records

# A walk that has been idle for longer is not joined, and is cleared away. So is a finished one, whose result
# the other processes that shared it have read by then.
_KEEP = timedelta(minutes=10)


class Walks:
    """The walks of one job, with the same settings, over one agent's rows."""

    def __init__(self, database: Database, records: Records, job: str, settings: object) -> None:
        self._database, self._records, self._table = database, records, records.tables.ranges
        self._job = {"tasks_table": records.scope, "job": job}
        # The word keeps these walks apart from those in key order, whose checkpoints have another form.
        self._settings = hashlib.sha256(repr(("storage order", settings)).encode()).hexdigest()

    async def under_way(self) -> TableLedger | None:
        return await self._database.read(self._under_way)

    async def start(self, ranges: Sequence[Range], *, shared: bool = True) -> TableLedger:
        """Record a new walk. If it is `shared` and another process has just started one, return that instead."""
        state, c = self._records.tables.state, self._table.c

        async def begin(session: Session) -> TableLedger:
            if session.backend.writer_pause:
                await session.begin_writing()
            await session.rows(select(state.c.phase).filter_by(tasks_table=self._records.scope).with_for_update())
            if shared and (ledger := await self._under_way(session)):
                return ledger
            run_id, now = uuid.uuid4().hex, await session.value(select(session.backend.now()))
            walks = select(c.run_id).filter_by(**self._job).group_by(c.run_id)
            for (idle,) in await session.rows(walks.having(func.max(c.updated_at) < now - _KEEP)):
                await session.run(delete(self._table).filter_by(run_id=idle))
            walk = {**self._job, "run_id": run_id, "settings": self._settings if shared else run_id}
            walk_now = {**walk, "batches": 0, "updated_at": now}
            rows = [{**walk_now, "number": item.number, "planned_rows": item.rows, **progress(item)} for item in ranges]
            await session.run(insert(self._table), rows)
            return TableLedger(self._records, run_id)

        return await self._database.transact(begin)

    async def _under_way(self, session: Session) -> TableLedger | None:
        c, now = self._table.c, await session.value(select(session.backend.now()))
        walks = select(c.run_id).filter_by(**self._job, settings=self._settings).group_by(c.run_id)
        unfinished = walks.having(func.sum(case((c.done, 0), else_=1)) > 0, func.max(c.updated_at) >= now - _KEEP)
        run_id = await session.value(unfinished)
        return TableLedger(self._records, run_id) if run_id else None
