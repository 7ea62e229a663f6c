"""The SDK's ORM models: finding one by its table's name, and making and reading its objects."""

from functools import cache
from operator import attrgetter, itemgetter
from typing import Any

from a2a.server import models
from a2a.types.a2a_pb2 import Task
from sqlalchemy.orm import Mapper, class_mapper

from a2a_db.conversions.mapping import columns

# The ORM's attributes cost a tenth of reading a small task, and are needed only for a column that is not loaded.
_loaded_columns, _columns = (getter("id", "context_id", *columns.CONTENT) for getter in (itemgetter, attrgetter))


@cache
def task_model(table_name: str) -> Any:
    return _existing(models.TaskMixin, table_name) or models.create_task_model(table_name)


@cache
def config_model(table_name: str) -> Any:
    existing = _existing(models.PushNotificationConfigMixin, table_name)
    return existing or models.create_push_notification_config_model(table_name)


def build(model: Any, values: dict[str, Any]) -> Any:
    """Same as `model(**values)`, without an attribute event per column, which a new object has no use for."""
    instance = _new_instance(model)()
    instance.__dict__.update(values)
    return instance


def moved(row: Any, mapper: Mapper[Any]) -> Any:
    """The row as an object of `mapper`."""
    if isinstance(row, mapper.class_):
        return row
    return mapper.class_(**{name: value for name, value in vars(row).items() if name in mapper.column_attrs})


def read_task(row: Any, inexact: list[float]) -> Task:
    try:
        values = _loaded_columns(row.__dict__)
    except KeyError:
        values = _columns(row)
    return columns.read_task(values[0], values[1], values[2:], inexact)


@cache
def _new_instance(model: Any) -> Any:
    return class_mapper(model).class_manager.new_instance


def _existing(mixin: Any, table_name: str) -> Any:
    # The SDK cannot build a second model for a table, and a store has usually built the first.
    for mapper in models.Base.registry.mappers:
        if issubclass(mapper.class_, mixin) and getattr(mapper.class_, "__tablename__", None) == table_name:
            return mapper.class_
    return None
