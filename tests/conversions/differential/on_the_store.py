"""Subclasses, and attributes that are replaced."""

import asyncio
import codecs
import enum
import json
from contextlib import asynccontextmanager
from unittest import mock

from a2a.server.models import TaskMixin, TaskModel
from a2a.server.tasks import DatabaseTaskStore
from a2a.types.a2a_pb2 import ListTasksRequest
from cryptography.fernet import Fernet, MultiFernet
from sqlalchemy import String, select
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker
from sqlalchemy.orm import DeclarativeBase, aliased, defer, mapped_column, validates


def redacted(row):
    row.history = json.loads(json.dumps(row.history).replace("secret", "***"))
    return row


async def nothing(bench):
    engine = bench.engine()
    store = bench.tasks(engine)
    await bench.converse(store)
    await bench.configure(bench.configs(engine))
    for token in ("invalid", "aW52YWxpZA==", "eyJ0cyI6MWUzMCwiaWQiOiJhIn0"):
        try:
            await store.list(ListTasksRequest(page_token=token), bench.alice)
        except Exception as error:
            bench.note(repr(error))


async def a_writer_that_redacts(bench):
    class Redacting(bench.TaskStore):
        def _to_orm(self, task, owner):
            return redacted(super()._to_orm(task, owner))

    await bench.converse(bench.tasks(kind=Redacting))
    await bench.stored("secret")


async def a_writer_that_is_replaced_on_the_instance(bench):
    store = await bench.used(bench.tasks())
    write = store._to_orm
    store._to_orm = lambda task, owner: redacted(write(task, owner))
    await bench.converse(store)
    await bench.stored("secret")


async def a_writer_that_is_replaced_on_the_sdks_class(bench):
    store, write = await bench.used(bench.tasks()), DatabaseTaskStore._to_orm
    with mock.patch.object(DatabaseTaskStore, "_to_orm", lambda *arguments: redacted(write(*arguments))):
        await bench.converse(store)
    await bench.stored("secret")


async def a_writer_and_a_reader_that_seal_the_history(bench):
    class Sealing(bench.TaskStore):
        def _to_orm(self, task, owner):
            row = super()._to_orm(task, owner)
            row.history = codecs.encode(json.dumps(row.history), "rot13")
            return row

        def _from_orm(self, task_model):
            task_model.history = json.loads(codecs.decode(task_model.history, "rot13"))
            return super()._from_orm(task_model)

    store = bench.tasks(kind=Sealing)
    await bench.converse(store)
    await bench.attempt(store.save(bench.task(state="CANCELED"), bench.alice))
    await bench.attempt(store.get("task", bench.alice))
    await bench.stored("secret")


async def a_reader_that_adds_the_owner(bench):
    class Telling(bench.TaskStore):
        def _from_orm(self, task_model):
            task = super()._from_orm(task_model)
            task.metadata["owner"] = task_model.owner
            return task

    await bench.converse(bench.tasks(kind=Telling))


async def a_reader_function_that_is_set_later(bench):
    store = await bench.used(bench.tasks())
    store.model_to_core_conversion = lambda row: bench.task(row.id, f"{row.owner} {row.kind} {row.last_updated}")
    await bench.converse(store)


async def methods_that_log_their_calls(bench):
    class Logging(bench.TaskStore):
        async def initialize(self):
            bench.note("initialize")
            await super().initialize()

        async def save(self, task, context):
            bench.note("save")
            await super().save(task, context)

        async def get(self, task_id, context):
            bench.note("get")
            return await super().get(task_id, context)

    await bench.converse(bench.tasks(kind=Logging))


async def a_resolver_that_is_a_method(bench):
    class ByTenant(bench.TaskStore):
        def __init__(self, engine, **options):
            super().__init__(engine, owner_resolver=self.owner_resolver, **options)

        def owner_resolver(self, context):
            return f"tenant {context.state['tenant']}"

    store = bench.tasks(kind=ByTenant)
    await bench.converse(store)
    bench.note(await store.get("task", bench.bob), await bench.sql("SELECT owner FROM tasks"))


async def a_resolver_that_returns_an_enum(bench):
    team = enum.Enum("Team", {"RED": "red"}, type=str)
    await bench.converse(bench.tasks(owner_resolver=lambda context: team.RED))
    bench.note(await bench.sql("SELECT owner FROM tasks"))


async def a_writer_that_keeps_the_owner_in_a_column_of_its_own_too(bench):
    class Base(DeclarativeBase):
        pass

    class Mine(TaskMixin, Base):
        __tablename__ = "tasks"
        author = mapped_column(String(255))

        @validates("context_id")
        def shout(self, _, value):
            return value.upper()

    class Signing(bench.TaskStore):
        def _to_orm(self, task, owner):
            row = super()._to_orm(task, owner)
            row.author = owner
            return row

    await bench.sql("ALTER TABLE tasks ADD COLUMN author VARCHAR(255)")
    store = bench.tasks(kind=Signing)
    store.task_model = Mine
    await bench.converse(store)
    bench.note(await bench.sql("SELECT author, context_id FROM tasks"))
    await bench.sql("ALTER TABLE tasks DROP COLUMN author")


async def a_model_that_is_set_later(bench):
    class Base(DeclarativeBase):
        pass

    class Mine(TaskMixin, Base):
        __tablename__ = "my_tasks"

    store = await bench.used(bench.tasks())
    async with bench.admin.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    store.task_model = Mine
    await bench.converse(store)
    bench.note(await bench.sql("SELECT id FROM my_tasks"), await bench.sql("SELECT id FROM tasks"))
    await bench.sql("DROP TABLE my_tasks")


async def a_model_that_hides_rows(bench):
    store = bench.tasks()
    for task_id in ("shown", "hidden"):
        await store.save(bench.task(task_id), bench.alice)
    store.task_model = aliased(TaskModel, select(TaskModel).where(TaskModel.id != "hidden").subquery())
    for context in (bench.alice, bench.bob):
        for task_id in ("shown", "hidden"):
            await bench.attempt(store.get(task_id, context))
        await bench.attempt(store.list(ListTasksRequest(), context))


async def a_query_of_the_subclasss_own(bench):
    class Searching(bench.TaskStore):
        async def search(self, task_id, context, other_id):
            model, owner = self.task_model, self.owner_resolver(context)
            statement = select(model).options(defer(model.history)).where(model.id == task_id, model.owner == owner)
            async with self.async_session_maker() as session:
                return [row.id for row in await session.scalars(statement.where(model.context_id != other_id).limit(1))]

    store = bench.tasks(kind=Searching)
    await bench.converse(store)
    for context, other_id in ((bench.alice, "none"), (bench.alice, "context"), (bench.bob, "none")):
        bench.note(await store.search("task", context, other_id))


async def a_session_maker_on_another_engine(bench):
    store, other = await bench.used(bench.tasks()), bench.engine(json_serializer=lambda v: json.dumps(v, indent=9))
    store.async_session_maker = async_sessionmaker(other, expire_on_commit=False)
    await bench.converse(store)
    await bench.stored(" " * 9)


async def a_session_maker_that_is_configured_later(bench):
    store = await bench.used(bench.tasks())
    store.async_session_maker.configure(
        bind=bench.engine(json_serializer=lambda v: json.dumps(v).replace("secret", ""))
    )
    await bench.converse(store)


async def a_session_class_with_a_time_limit(bench):
    class Impatient(AsyncSession):
        async def execute(self, *arguments, **options):
            return await asyncio.wait_for(super().execute(*arguments, **options), 60)

        async def merge(self, instance, **options):
            bench.note("merge")
            return await asyncio.wait_for(super().merge(instance, **options), 60)

    store = await bench.used(bench.tasks())
    store.async_session_maker = async_sessionmaker(store.engine, class_=Impatient)
    await bench.converse(store)


async def a_session_maker_that_is_no_sqlalchemy_one(bench):
    store = bench.tasks()
    sessions = store.async_session_maker

    class Maker:
        def __call__(self):
            return sessions()

        @asynccontextmanager
        async def begin(self):
            async with sessions() as session:
                yield session
                await session.commit()

    store.async_session_maker = Maker()
    await bench.converse(store)


async def sessions_inside_the_applications_transaction(bench):
    store = await bench.used(bench.tasks())
    async with store.engine.connect() as connection:
        await connection.begin()
        store.async_session_maker = async_sessionmaker(connection, expire_on_commit=False)
        await bench.converse(store)
        await connection.rollback()
    bench.note(await bench.sql("SELECT id FROM tasks"))


async def a_cipher_with_an_old_and_a_new_key(bench):
    old, new = Fernet.generate_key(), Fernet.generate_key()
    await bench.configure(bench.configs(encryption_key=old))
    store = await bench.used(bench.configs(encryption_key=new))
    store._fernet = MultiFernet([Fernet(new), Fernet(old)])
    await bench.attempt(store.get_info("task", bench.alice))
    await bench.configure(store)
    await bench.attempt(bench.configs(encryption_key=new).get_info("task", bench.alice))


async def a_cipher_that_is_not_fernet(bench):
    class Reversing:
        def encrypt(self, data):
            return data[::-1]

        decrypt = encrypt

    store = await bench.used(bench.configs())
    store._fernet = Reversing()
    await bench.configure(store)
    bench.note(
        [b"terces" in bytes(data) for (data,) in await bench.sql("SELECT config_data FROM push_notification_configs")]
    )


async def a_config_writer_that_drops_the_token(bench):
    class Forgetting(bench.ConfigStore):
        def _to_orm(self, task_id, config, owner):
            config.token = "dropped"
            return super()._to_orm(task_id, config, owner)

    await bench.configure(bench.configs(kind=Forgetting))


async def a_config_reader_that_logs_its_calls(bench):
    class Counting(bench.ConfigStore):
        def _from_orm(self, model_instance):
            bench.note(model_instance.config_id)
            return super()._from_orm(model_instance)

    await bench.configure(bench.configs(kind=Counting))
