"""What the listeners leave alone."""

import pytest
from a2a.server.models import TaskModel
from a2a.types.a2a_pb2 import TaskState
from sqlalchemy import String, and_, delete, event, select
from sqlalchemy.ext.asyncio import async_sessionmaker
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from a2a_db.conversions import task_model_to_core
from a2a_db.names import PLACEHOLDER_OWNER
from tests.conversions import agents
from tests.conversions.agents import ALICE, BOB, new_task


class Base(DeclarativeBase):
    pass


class Chore(Base):
    __tablename__ = "chores"
    id: Mapped[str] = mapped_column(String(36), primary_key=True)
    owner: Mapped[str] = mapped_column(String(255))
    status: Mapped[str] = mapped_column(String(16))
    protocol_version: Mapped[str | None] = mapped_column(String(16))


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("model", [Chore, TaskModel])
async def test_the_applications_queries_are_untouched(expanded, model):
    engine, statements = expanded.engine(), []
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    await agents.with_functions(engine).tasks.save(new_task("other"), ALICE)
    event.listen(engine.sync_engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    more = {"context_id": "context"} if model is TaskModel else {}
    alices = and_(model.id == "task", model.owner == "alice")

    async with async_sessionmaker(engine).begin() as session:
        session.add(model(id="task", owner=PLACEHOLDER_OWNER, status="open", **more))
        assert await session.scalar(select(model).where(alices)) is None
        assert (await session.execute(delete(model).where(alices))).rowcount == 0
        assert await session.scalar(select(model.id).where(model.owner == PLACEHOLDER_OWNER)) == "task"
    for owner in ("alice", "bob"):
        async with async_sessionmaker(engine).begin() as session:
            await session.merge(model(id="task", owner=owner))
        assert statements[-1].startswith(f"UPDATE {model.__tablename__} SET owner=? WHERE")
    assert expanded.sql(f"SELECT owner FROM {model.__tablename__} WHERE id = 'task'") == [("bob",)]


if agents.SDK >= (1, 4, 1):
    from a2a.server.cluster.database_task_store import VersionedDatabaseTaskStore
    from a2a.server.cluster.task_store import ConcurrentTaskModificationError
    from a2a.server.cluster.version import TaskVersion

    async def test_the_versioned_store_works(expanded):
        store = VersionedDatabaseTaskStore(expanded.engine(), model_to_core_conversion=task_model_to_core)
        task = new_task()
        first = await store.save(task, event=task, prev_version=TaskVersion.MISSING, context=ALICE)
        second = await store.save(new_task(text="two"), prev_version=first, context=ALICE)
        with pytest.raises(ConcurrentTaskModificationError):
            await store.save(task, prev_version=first, context=ALICE)
        stored = await store.get("task", ALICE)
        assert (stored.task, stored.version) == (new_task(text="two"), second)
        assert await store.get("task", BOB) is None

        task.status.state = TaskState.TASK_STATE_CANCELED
        assert await store.save(task, event=task, prev_version=first, context=ALICE) == TaskVersion(3)
        assert (await store.get("task", ALICE)).task == task
        assert expanded.sql("SELECT task_version FROM task_events ORDER BY seq") == [(1,), (3,)]
        await store.delete("task", ALICE)
        assert expanded.sql("SELECT id FROM tasks") == expanded.sql("SELECT task_id FROM task_versions") == []
