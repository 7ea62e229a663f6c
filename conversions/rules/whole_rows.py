"""An update writes all of a row's content, so that two writers cannot leave half of it in each format.

The ORM writes only what changed, so the other columns are flagged as changed too. That is done after the
application's `before_update` listeners and undone before its `after_update` ones, which thus see the real changes.
"""

from typing import Any

from sqlalchemy import Connection, event
from sqlalchemy.orm import InstanceState, Mapper
from sqlalchemy.orm.attributes import flag_modified, set_committed_value

from a2a_db.conversions.mapping.columns import CONTENT

_COLUMNS = {*CONTENT, "last_updated", "config_data", "protocol_version"}
_REQUESTED, _FLAGGED = "a2a_db.whole_row", "a2a_db.flagged"


def request(tracked: InstanceState[Any]) -> None:
    """Have this flush write the row whole, if it changes any of its content."""
    if not tracked.persistent:
        return
    tracked.info[_REQUESTED] = True
    mapper = tracked.mapper
    listeners = list(mapper.dispatch.before_update)
    if listeners[-1:] != [_flag]:
        if _flag in listeners:
            event.remove(mapper, "before_update", _flag)
        else:
            event.listen(mapper, "after_update", _unflag, raw=True, retval=True, insert=True)
        event.listen(mapper, "before_update", _flag, raw=True, retval=True)


def _flag(mapper: Mapper[Any], connection: Connection, tracked: InstanceState[Any]) -> None:
    if not tracked.info.pop(_REQUESTED, False):
        return
    values, former = tracked.dict, tracked.committed_state
    present = _COLUMNS.intersection(values)
    unchanged = [name for name in present if former.get(name, values[name]) == values[name]]
    if len(unchanged) < len(present):
        tracked.info[_FLAGGED] = unchanged
        for name in unchanged:
            flag_modified(tracked.obj(), name)


def _unflag(mapper: Mapper[Any], connection: Connection, tracked: InstanceState[Any]) -> None:
    for name in tracked.info.pop(_FLAGGED, ()):
        set_committed_value(tracked.obj(), name, tracked.dict[name])
