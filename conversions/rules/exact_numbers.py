"""A task on its way to a 0.3 client or webhook gets the numbers that its row holds."""

from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, select

from a2a_db.conversions.mapping.columns import CONTENT, ERRORS
from a2a_db.conversions.rules.state import INEXACT, StoreState, state_of
from a2a_db.formats import numbers
from a2a_db.formats.tasks import TaskJson


async def restore(store: Any, task_id: str, content: TaskJson) -> None:
    """Only a number that reads as the one in its place is taken, so this shows nothing that `content` hides."""
    state = state_of(store)
    if state.rows.get(task_id) is INEXACT and (stored := await state.run(_stored, state, task_id)):
        # An application may store its content in a form of its own.
        with suppress(*ERRORS):
            numbers.restore(content, stored)


def _stored(connection: Connection, state: StoreState, task_id: str) -> Any:
    columns = state.mapper.columns
    return connection.execute(select(*(columns[name] for name in CONTENT)).where(columns.id == task_id)).first()
