"""The four functions on custom tables, and against the SDK's list of fields."""

import secrets
from functools import partial

import pytest
from a2a.server.tasks import DatabasePushNotificationConfigStore, DatabaseTaskStore
from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig, TaskState
from cryptography.fernet import Fernet

from a2a_db import api
from a2a_db import conversions as ours
from a2a_db.errors import UnreadableRowError
from a2a_db.formats.tasks import STATES_TO_V03
from tests.conversions.agents import ALICE, new_config, new_task
from tests.support import samples

KNOWN_FIELDS = {
    "Task": "id context_id status artifacts history metadata",
    "TaskStatus": "state message timestamp",
    "Message": "message_id context_id task_id role parts metadata extensions reference_task_ids",
    "Artifact": "artifact_id name description parts metadata extensions",
    "Part": "text raw url data metadata filename media_type",
    "TaskPushNotificationConfig": "tenant id task_id url token authentication",
    "AuthenticationInfo": "scheme credentials",
}


def fields(descriptor):
    found = {descriptor.name: {field.name for field in descriptor.fields}}
    for field in descriptor.fields:
        if field.message_type and field.message_type.file is descriptor.file:
            found |= fields(field.message_type)
    return found


def test_the_sdk_has_no_field_that_our_writer_would_drop():
    """On failure, teach protobuf_writer, protobuf_reader and a2a_db.formats the new field."""
    found = fields(Task.DESCRIPTOR) | fields(TaskPushNotificationConfig.DESCRIPTOR)
    assert found == {name: set(known.split()) for name, known in KNOWN_FIELDS.items()}
    assert set(TaskState.keys()) == set(STATES_TO_V03)


@pytest.mark.engines("sqlite", "postgresql")
@pytest.mark.parametrize("bound", [True, False])
async def test_custom_tables(database, old, bound):
    # The SDK builds one store for a custom name in a process.
    tables = api.Tables(f"Jobs_{secrets.token_hex(4)}", f"Hooks_{secrets.token_hex(4)}")
    store = old.store(database.url, tasks_table=tables.tasks, push_table=tables.push_configs)
    store.save(samples.task(id="old"))
    store.set_config("old", samples.push_config())
    await api.expand(api.Target(database.url, tables))

    def bind(function, name):
        return partial(function, table_name=name) if bound else function

    engine = database.engine()
    tasks = DatabaseTaskStore(
        engine,
        table_name=tables.tasks,
        core_to_model_conversion=bind(ours.core_to_compat_task_model, tables.tasks),
        model_to_core_conversion=ours.task_model_to_core,
    )
    configs = DatabasePushNotificationConfigStore(
        engine,
        table_name=tables.push_configs,
        core_to_model_conversion=bind(ours.core_to_compat_push_notification_config_model, tables.push_configs),
        model_to_core_conversion=ours.push_notification_config_model_to_core,
    )
    assert (await tasks.get("old", ALICE)).id == "old"
    assert len(await configs.get_info("old", ALICE)) == 1
    await tasks.save(new_task(), ALICE)
    await configs.set_info("task", new_config(), ALICE)
    assert store.get("task")["history"][0]["parts"][0]["text"] == "hello"
    assert [config["url"] for config in store.get_configs("task")] == [new_config().url]
    assert await ours.RollingTaskStore(engine, table_name=tables.tasks).get("task", ALICE) == new_task()
    rolling_configs = ours.RollingPushNotificationConfigStore(engine, table_name=tables.push_configs)
    assert await rolling_configs.get_info("task", ALICE) == [new_config()]


def test_the_config_reader_tries_each_key():
    key, other = Fernet.generate_key(), Fernet.generate_key()
    model = ours.core_to_compat_push_notification_config_model("task", new_config(), "", Fernet(key))
    for keys in (key, key.decode(), [other, key]):
        assert ours.push_notification_config_model_to_core(model, encryption_key=keys) == new_config()
    with pytest.raises(UnreadableRowError, match="encryption_key"):
        ours.push_notification_config_model_to_core(model, encryption_key=other)


def test_a_task_that_no_row_can_hold_is_refused_by_id():
    task = new_task()
    task.metadata["s3cret"] = float("nan")
    with pytest.raises(UnreadableRowError, match="Task 'task' was not saved: a number is NaN") as raised:
        ours.core_to_compat_task_model(task, "")
    assert "s3cret" not in str(raised.value)
