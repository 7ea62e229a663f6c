"""Exact numbers, across a turn on 1.x.

Protobuf holds every number as a double, which rounds 1234567890123456789 and cannot tell 2 from 2.0. Where new content
has the double that a stored number reads as, in the same place, the stored number is put back. Either side may be in
either format, since both name ids, parts, data and metadata alike.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

import msgspec

from a2a_db.formats import Json
from a2a_db.formats.codec import from_double
from a2a_db.formats.tasks import TaskJson

LARGEST_EXACT = 2**53

_NUMBERS = (int, float)
_MAY_HOLD_NUMBERS = (dict, list, *_NUMBERS)


def restore(new: TaskJson, stored: TaskJson) -> None:
    """Change `new` in place."""
    for holder, former in (
        *_pairs(new[1] or [], stored[1] or [], "artifactId"),
        *_pairs(_messages(new), _messages(stored), "messageId"),
    ):
        _restore_payloads(holder, former)
        for part, former_part in zip(holder.get("parts") or (), former.get("parts") or (), strict=False):
            _restore_payloads(part, former_part)
    _exact(new[3], stored[3])


def make_whole(task: TaskJson) -> None:
    """Spell 2.0 as 2, in place. Most whole numbers were integers, and a client that wants a float accepts one."""
    _make_whole([*(task[1] or ()), *_messages(task), task[3]])


def any_inexact(value: Any) -> bool:
    """Whether a value holds a number that a double cannot give back as it is written."""
    if type(value) is dict or type(value) is list:
        return any(map(any_inexact, value.values() if type(value) is dict else value))
    return value.is_integer() if type(value) is float else type(value) is int and abs(value) > LARGEST_EXACT


def _make_whole(container: Any) -> None:
    for key, item in container.items() if type(container) is dict else enumerate(container):
        if type(item) is dict or type(item) is list:
            _make_whole(item)
        # Beyond that limit an integer would show digits that nobody wrote.
        elif type(item) is float and abs(item) <= LARGEST_EXACT:
            container[key] = from_double(item)


def _messages(task: TaskJson) -> list[Json]:
    """A turn moves the status's message to the end of the history."""
    status, _, history, _ = task
    return [*(history or ()), *filter(None, [status.get("message")])]


def _pairs(new: list[Json], stored: list[Json], key: str) -> Iterator[tuple[Json, Json]]:
    by_id = defaultdict[Any, deque[Json]](deque)
    for holder in stored:
        by_id[holder.get(key) or ""].append(holder)
    for holder in new:
        if waiting := by_id.get(holder.get(key) or ""):
            yield holder, waiting.popleft()


def _restore_payloads(holder: Json, former: Json) -> None:
    if metadata := holder.get("metadata"):
        _exact(metadata, former.get("metadata"))
    if "data" in holder:
        data, stored = holder["data"], former.get("data")
        # The 0.3 format wraps data that is not an object.
        if type(stored) is dict and type(data) is not dict:
            stored = stored.get("value")
        elif type(data) is dict and type(stored) is not dict:
            stored = {"value": stored}
        holder["data"] = _exact(data, stored)


def _exact(value: Any, stored: Any) -> Any:
    """`value` with the numbers of `stored`. Objects and arrays are changed in place."""
    kind = type(value)
    if kind is dict and type(stored) is dict:
        for key, item in value.items():
            if type(item) in _MAY_HOLD_NUMBERS:
                value[key] = _exact(item, stored.get(key))
    elif kind is list and type(stored) is list:
        counterparts = stored if len(stored) == len(value) else _realigned(value, stored)
        value[:] = map(_exact, value, counterparts)
    elif kind in _NUMBERS and type(stored) in _NUMBERS and float(stored) == float(value):
        return stored
    return value


def _realigned(items: list[Any], stored: list[Any]) -> list[Any]:
    """For each item of an array that grew or shrank: the stored item that reads the same, else the one in its place."""
    by_reading = defaultdict[bytes, deque[Any]](deque)
    for item in stored:
        by_reading[_reading(item)].append(item)
    in_place = iter(stored)
    counterparts = []
    for item in items:
        fallback, same = next(in_place, None), by_reading.get(_reading(item))
        counterparts.append(same.popleft() if same else fallback)
    return counterparts


def _reading(value: Any) -> bytes:
    return msgspec.json.encode(_as_doubles(value), order="sorted")


def _as_doubles(value: Any) -> Any:
    if type(value) is dict:
        return {key: _as_doubles(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_as_doubles, value))
    return float(value) if type(value) is int else value
