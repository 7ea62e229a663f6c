"""Reading a task's push configs, which the agent does for every event."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Executable, String, Table, bindparam, select

from a2a_db.conversions.fast.statements import Link
from a2a_db.conversions.rules.owner_conditions import config_condition
from a2a_db.conversions.rules.pairing import TaskTables
from a2a_db.conversions.rules.state import StoreState
from a2a_db.db.backend import Backend


def rows(link: Link, state: StoreState, task_id: str, name: str | None, tasks: TaskTables | None) -> Sequence[Any]:
    """The id, data and label of each config. With no `name` they are for the agent, and with no `tasks` all of them."""
    values = {"key": task_id, "name": name}
    return link.read(values, _select, state.table, name is not None, tasks)


def _select(backend: Backend, table: Table, for_caller: bool, tasks: TaskTables | None) -> Executable:
    c, key = table.c, bindparam("key", type_=String)
    statement = select(c.config_id, c.config_data, c.protocol_version).where(c.task_id == key)
    name = bindparam("name", type_=String) if for_caller else None
    return (
        statement
        if tasks is None
        else statement.where(config_condition(backend, tasks, c.owner, c.protocol_version, key, name))
    )
