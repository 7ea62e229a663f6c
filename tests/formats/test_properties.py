"""Seeded properties of the mapping, with the real SDKs as judges."""

import json

import pytest
from a2a.compat.v0_3 import model_conversions as sdk
from a2a.server.models import TaskModel
from a2a.server.tasks import DatabaseTaskStore
from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig
from google.protobuf.json_format import MessageToDict, Parse, ParseDict
from hypothesis import example, given
from sqlalchemy.ext.asyncio import create_async_engine

from a2a_db import conversions as ours
from a2a_db.conversions.mapping import columns
from a2a_db.formats import V03, V10, codec, tasks
from a2a_db.formats.notes import Note
from tests.formats import strategies
from tests.formats.cases import COLUMNS, as_text
from tests.formats.test_rows import parse
from tests.support import samples

NO_FIELD_IN_V03 = {
    "id": "task",
    "contextId": "context",
    "status": {"state": "TASK_STATE_WORKING", "message": {"messageId": "no role"}},
    "history": [
        {
            "parts": [
                {"text": "# hi", "mediaType": "text/markdown", "filename": "a.md"},
                {"data": {"a": 1}, "mediaType": "application/json", "filename": "a.json"},
                {},
                {"data": None},
                {"data": [0, -0.0]},
                {"data": [1], "metadata": {"data_part_compat": False, "a2a_db": {"v": 1, "empty": True}}},
                {"data": {"value": 1}, "metadata": {"data_part_compat": True}},
            ]
        }
    ],
}


def content(model):
    return [model.status, model.artifacts, model.history, model.task_metadata]


def model_of(values, label=None):
    named = dict(zip(("status", "artifacts", "history", "task_metadata"), values, strict=True))
    return TaskModel(id="task", context_id="context", protocol_version=label, **named)


@pytest.fixture(scope="module")
def sdk_store():
    return DatabaseTaskStore(create_async_engine("sqlite+aiosqlite://"))


@given(task=strategies.any_tasks)
@example(task=ParseDict(NO_FIELD_IN_V03, Task()))
def test_a_task_survives_the_old_format_and_the_old_sdk(old_process, task):
    written = json.loads(codec.dumps(content(ours.core_to_compat_task_model(task, ""))))
    assert ours.task_model_to_core(model_of(written)) == task
    stored = {"id": "task", "contextId": "context", "kind": "task", **dict(zip(COLUMNS, written, strict=True))}
    resaved = old_process.validate_task(stored)
    assert resaved == stored
    assert ours.task_model_to_core(model_of(resaved[column] for column in COLUMNS)) == task


@given(task=strategies.any_tasks)
@example(task=ParseDict(NO_FIELD_IN_V03, Task()))
def test_the_native_format_is_the_sdks_and_survives_rollback_and_contract(sdk_store, task):
    native = sdk_store._to_orm(task, "")
    written, last_updated = columns.write_task(task, V10)
    assert (list(written), last_updated) == (content(native), native.last_updated)
    assert ours.task_model_to_core(native) == task
    rolled_back = tasks.to_v03(parse(list(map(codec.dumps, content(native))), V10).v10)
    contracted = parse(list(map(codec.dumps, rolled_back)))
    assert contracted.notes == ({Note.NUL_IN_STATUS} if "\\u0000" in json.dumps(native.status) else set())
    assert sdk_store._from_orm(model_of(contracted.v10, V10)) == task


@given(task=strategies.ordinary_tasks)
def test_ordinary_tasks_convert_as_in_the_sdk(task):
    theirs, mine = sdk.core_to_compat_task_model(task, "alice"), ours.core_to_compat_task_model(task, "alice")
    assert content(mine) == content(theirs)
    for name in ("id", "context_id", "owner", "last_updated", "protocol_version"):
        assert getattr(mine, name) == getattr(theirs, name)
    assert ours.task_model_to_core(theirs) == sdk.compat_task_model_to_core(theirs)


@pytest.mark.parametrize("seed", range(5))
def test_what_the_old_sdk_wrote_reads_as_in_the_sdk_and_converts_back_exactly(sdk_store, seed):
    parsed = parse(as_text(samples.task(seed)))
    expected = sdk.compat_task_model_to_core(model_of(parsed.stored))
    assert ours.task_model_to_core(model_of(parsed.stored)) == expected
    assert sdk_store._from_orm(model_of(parsed.v10, V10)) == expected
    assert tasks.to_v03(parsed.v10) == parsed.stored


@given(config=strategies.any_configs)
def test_a_config_survives_both_formats(old_process, config):
    # As every store does.
    config.id = config.id or "task"
    model = ours.core_to_compat_push_notification_config_model("task", config, "")
    assert ours.push_notification_config_model_to_core(model) == config
    assert old_process.validate_config(json.loads(model.config_data))["url"] == config.url
    for version in (V03, V10):
        webhook = columns.Webhook(config, V10 if config.tenant else version)
        native = columns.config_attributes("task", webhook, "", V10, None)["config_data"]
        assert json.loads(native) == MessageToDict(config)
        assert Parse(native, TaskPushNotificationConfig()) == config
        rolled_back = columns.config_in_format("task", native, V10, V03, None)
        contracted = columns.config_in_format("task", rolled_back, V03, V10, None)
        for data, label in ((native, V10), (rolled_back, V03), (contracted, V10)):
            assert columns.read_config("task", config.id, data, label, ()) == webhook


@given(config=strategies.ordinary_configs)
def test_ordinary_configs_convert_as_in_the_sdk(config):
    theirs = sdk.core_to_compat_push_notification_config_model("task", config, "")
    mine = ours.core_to_compat_push_notification_config_model("task", config, "")
    assert json.loads(mine.config_data) == json.loads(theirs.config_data)
    expected = sdk.compat_push_notification_config_model_to_core(theirs.config_data, "task")
    assert ours.push_notification_config_model_to_core(theirs) == expected
