"""SQLAlchemy's events and options, threads and event loops."""

import asyncio
import codecs
import json
import logging
from contextvars import ContextVar

from a2a.server.models import PushNotificationConfigModel, TaskModel
from sqlalchemy import JSON, Engine, NullPool, TypeDecorator, inspect
from sqlalchemy.orm import Session, with_loader_criteria


async def a_json_serializer_that_encrypts(bench):
    def seal(value):
        return json.dumps(codecs.encode(json.dumps(value), "rot13"))

    def unseal(text):
        return json.loads(codecs.decode(json.loads(text), "rot13"))

    await bench.converse(bench.tasks(bench.engine(json_serializer=seal, json_deserializer=unseal)))
    await bench.stored("secret")


async def a_json_deserializer_alone(bench):
    await bench.converse(bench.tasks(bench.engine(json_deserializer=lambda t: json.loads(t.replace("secret", "***")))))


async def a_column_type_that_is_replaced(bench):
    class Redacting(TypeDecorator):
        impl, cache_ok = JSON, True

        def process_bind_param(self, value, dialect):
            return json.loads(json.dumps(value).replace("secret", "***"))

    store, column = await bench.used(bench.tasks()), TaskModel.__table__.c.history
    for cache in (inspect(TaskModel)._compiled_cache, store.engine.sync_engine._compiled_cache):
        bench.undo.callback(cache.clear)
        cache.clear()
    bench.undo.callback(setattr, column, "type", column.type)
    column.type = Redacting()
    await bench.converse(store)
    await bench.stored("secret")


async def an_engine_listener_that_refuses_writes(bench):
    def refuse(connection, cursor, statement, *_):
        if statement.startswith("UPDATE tasks"):
            raise PermissionError

    store = await bench.used(bench.tasks())
    bench.listen(store.engine.sync_engine, "before_cursor_execute", refuse)
    await bench.converse(store)


async def a_listener_on_every_engine(bench):
    def refuse(connection, clause, *_):
        if getattr(clause, "is_insert", False) and clause.table.name == "tasks":
            raise PermissionError

    store = await bench.used(bench.tasks())
    bench.undo.callback(setattr, Engine, "_has_events", False)
    bench.listen(Engine, "before_execute", refuse)
    await bench.converse(store)


async def a_listener_that_translates_errors(bench):
    def translate(context):
        raise LookupError

    store = await bench.used(bench.tasks())
    bench.listen(store.engine.sync_engine, "handle_error", translate)
    await bench.sql("CREATE UNIQUE INDEX one_a_context ON tasks (context_id)")
    await bench.converse(store)
    await bench.sql("DROP INDEX one_a_context" + " ON tasks" * (bench.dialect in ("mysql", "mariadb")))


async def a_filter_on_every_query(bench):
    def hide(execution):
        if execution.is_select:
            hidden = (TaskModel.id != "task", PushNotificationConfigModel.config_id != "hook")
            criteria = map(with_loader_criteria, (TaskModel, PushNotificationConfigModel), hidden)
            execution.statement = execution.statement.options(*criteria)

    tasks, configs = await bench.used(bench.tasks()), await bench.used(bench.configs())
    bench.listen(Session, "do_orm_execute", hide)
    await bench.converse(tasks)
    await bench.configure(configs)


async def a_session_listener_that_redacts(bench):
    def redact(session, *_):
        for row in (*session.new, *session.dirty):
            bench.note(row.owner)
            row.history = json.loads(json.dumps(row.history).replace("secret", "***"))

    store = await bench.used(bench.tasks())
    bench.listen(Session, "before_flush", redact)
    await bench.converse(store)
    await bench.stored("secret")


async def an_audit_of_what_changed(bench):
    def audit(mapper, connection, row):
        changed = {
            attribute.key: attribute.history for attribute in inspect(row).attrs if attribute.history.has_changes()
        }
        bench.note(sorted(changed), changed["history"].deleted[0][0]["parts"][0]["text"])

    store = await bench.used(bench.tasks())
    for moment in ("before_update", "after_update"):
        bench.listen(TaskModel, moment, audit)
    bench.listen(TaskModel, "before_insert", lambda mapper, connection, row: bench.note(row.id, row.owner))
    await bench.converse(store)


async def a_listener_on_loading(bench):
    store = await bench.used(bench.tasks())
    bench.listen(TaskModel, "load", lambda row, _: bench.note(row.id))
    await bench.converse(store)


async def a_listener_on_an_attribute(bench):
    store = await bench.used(bench.tasks())
    bench.listen(TaskModel.context_id, "set", lambda row, value, *_: value.upper(), retval=True)
    await bench.converse(store)


async def an_engine_in_autocommit(bench):
    engine = bench.engine(isolation_level="AUTOCOMMIT")
    await bench.converse(bench.tasks(engine))
    await bench.configure(bench.configs(engine))


async def a_log_of_statements(bench):
    store, logged = await bench.used(bench.tasks()), []
    handler, logger = logging.Handler(), logging.getLogger("sqlalchemy.engine")
    handler.emit = lambda record: logged.append(record.getMessage())
    bench.undo.callback(logger.removeHandler, handler)
    bench.undo.callback(logger.setLevel, logger.level)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    await bench.converse(store)
    bench.note(sum(line.startswith("INSERT INTO tasks") for line in logged))


async def one_connection_for_both_stores(bench):
    engine = bench.engine(pool_size=1, max_overflow=0, pool_timeout=5)
    await bench.converse(bench.tasks(engine))
    await bench.configure(bench.configs(engine))


async def several_threads_and_event_loops(bench):
    store = await bench.used(bench.tasks(bench.engine(poolclass=NullPool)))

    async def turns(name):
        await asyncio.gather(*(store.save(bench.task(f"{name} {number}"), bench.alice) for number in range(3)))
        return await store.get(f"{name} 0", bench.alice)

    for names in ("ab", "cd"):
        bench.note(await asyncio.gather(*(asyncio.to_thread(asyncio.run, turns(name)) for name in names)))


async def a_schema_for_each_tenant(bench):
    if bench.dialect != "postgresql":
        return
    tenant = ContextVar("tenant")
    routes = {
        "begin": lambda connection: connection.exec_driver_sql(f"SET LOCAL search_path = {tenant.get()}"),
        "engine_connect": lambda connection: connection.execution_options(schema_translate_map={None: tenant.get()}),
    }
    for moment, route in routes.items():
        for name in ("red", "blue"):
            await bench.sql(f"CREATE SCHEMA {name}", f"CREATE TABLE {name}.tasks (LIKE tasks INCLUDING ALL)")
        store = await bench.used(bench.tasks())
        bench.listen(store.engine.sync_engine, moment, route)
        for name in ("red", "blue"):
            tenant.set(name)
            bench.note(await store.get("task", bench.alice))
            await bench.converse(store)
        bench.note([await bench.sql(f"SELECT id FROM {name}.tasks") for name in ("red", "blue", "public")])
        await bench.sql("DROP SCHEMA red, blue CASCADE")


async def a_pool_listener_that_makes_each_transaction_read_only(bench):
    if bench.dialect != "postgresql":
        return

    def read_only(connection, *_):
        connection.cursor().execute("SET TRANSACTION READ ONLY")

    store = await bench.used(bench.tasks())
    await store.save(bench.task(), bench.alice)
    bench.listen(store.engine.sync_engine, "checkout", read_only)
    await bench.converse(store)
