"""The SDK's ORM models, found by table name."""

from functools import cache
from typing import Any

from a2a.server import models
from sqlalchemy.orm import class_mapper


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


@cache
def _new_instance(model: Any) -> Any:
    return class_mapper(model).class_manager.new_instance


def _existing(mixin: Any, table_name: str) -> Any:
    # The SDK cannot build a second model for a table, and a store has usually built the first.
    for mapper in models.Base.registry.mappers:
        if issubclass(mapper.class_, mixin) and getattr(mapper.class_, "__tablename__", None) == table_name:
            return mapper.class_
    return None
