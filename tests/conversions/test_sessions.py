"""The rules follow a store's own statements and rows into any session, and leave all others alone."""

import asyncio

import pytest
from a2a.server.models import TaskModel
from a2a.types.a2a_pb2 import TaskState
from a2a.utils.errors import TaskNotFoundError
from sqlalchemy import String, and_, delete, event, select
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from a2a_db.conversions import RollingTaskStore, task_model_to_core
from a2a_db.names import PLACEHOLDER_OWNER
from tests.conversions import agents
from tests.conversions.agents import ALICE, BOB, new_task
from tests.support import samples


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


class ImpatientSession(AsyncSession):
    async def execute(self, *arguments, **options):
        return await asyncio.wait_for(super().execute(*arguments, **options), 60)


def customised(base, own_sessions):
    class Customised(base):
        async def initialize(self):
            await super().initialize()
            async with own_sessions.begin() as session:
                mine = select(TaskModel).where(TaskModel.id == "old", TaskModel.owner == "alice")
                self.seen_at_start = await session.scalar(mine)
                await session.merge(TaskModel(id="seed", context_id="c", status={}, owner="alice", protocol_version=""))

        async def save(self, task, context):
            async with own_sessions.begin() as session:
                await session.merge(self._to_orm(task, self.owner_resolver(context)))

        async def peek(self, task_id, context):
            async with own_sessions() as session:
                model = self.task_model
                wanted = and_(model.id == task_id, model.owner == self.owner_resolver(context))
                return await session.scalar(select(model.id).where(wanted))

    return Customised


@pytest.mark.engines("sqlite", "postgresql")
@pytest.mark.parametrize("phase", ["compat", "contracted"])
async def test_a_subclass_with_sessions_of_its_own(expanded, old, phase):
    old.store(expanded.url).save(samples.task(id="old"))
    agents.set_phase(expanded, phase)
    engine = expanded.engine()
    await agents.rolling(engine).tasks.save(new_task("seed"), BOB)
    store = customised(RollingTaskStore, async_sessionmaker(engine))(engine)
    store.async_session_maker = async_sessionmaker(engine, class_=ImpatientSession, expire_on_commit=False)

    await store.save(new_task("old"), ALICE)
    assert agents.formats(expanded, "old") == {"0.3" if phase == "compat" else "1.0"}
    assert (await store.get("old", BOB), await store.peek("old", BOB)) == (new_task("old"), "old")
    assert store.seen_at_start is None
    assert expanded.sql("SELECT owner FROM tasks ORDER BY id") == [(PLACEHOLDER_OWNER,), ("alice",)]
    assert await store.peek("seed", BOB) is None
    with pytest.raises(TaskNotFoundError):
        await store.save(new_task("seed"), BOB)


@pytest.mark.engines("sqlite")
async def test_an_application_can_give_a_task_to_the_caller_that_the_store_names(expanded, old):
    old.store(expanded.url).save(samples.task(id="old"))
    store = agents.rolling(expanded.engine()).tasks
    async with store.async_session_maker.begin() as session:
        (await session.get(TaskModel, "old")).owner = store.owner_resolver(ALICE)
    assert expanded.sql("SELECT owner FROM tasks") == [("alice",)]


def test_the_rolling_stores_own_reader_is_ours():
    row = TaskModel(id="task", context_id="context", status={"state": "working", "timestamp": "2025-07-02 18:43:53"})
    task = RollingTaskStore(create_async_engine("sqlite+aiosqlite://"))._from_orm(row)
    assert task.status.timestamp.ToJsonString() == "2025-07-02T18:43:53Z"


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

    @pytest.mark.parametrize("owner", [PLACEHOLDER_OWNER, None])
    async def test_the_versioned_store_reaches_an_unowned_task_and_leaves_it_so(expanded, old, owner):
        old.store(expanded.url).save(samples.task(id="task"))
        expanded.sql("UPDATE tasks SET owner = :owner", owner=owner)
        store = VersionedDatabaseTaskStore(expanded.engine(), model_to_core_conversion=task_model_to_core)
        for context, state in ((ALICE, "WORKING"), (BOB, "INPUT_REQUIRED"), (ALICE, "CANCELED")):
            stored = await store.get("task", context)
            task = new_task(state=f"TASK_STATE_{state}")
            version = await store.save(task, event=task, prev_version=stored.version, context=context)
        assert (await store.get("task", BOB)).version == version == TaskVersion(3)
        assert expanded.sql("SELECT owner FROM tasks") == [(PLACEHOLDER_OWNER,)]
        await store.delete("task", BOB)
        assert expanded.sql("SELECT id FROM tasks") == expanded.sql("SELECT task_id FROM task_versions") == []
