"""Odd rows through the mapping, as the commands read them."""

import json
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest

from a2a_db.batch.rows import Row
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V03, V10, codec
from a2a_db.formats.notes import Note
from a2a_db.jobs.rows import MIXED, ConfigFormat, TaskFormat
from tests.formats.cases import READABLE, UNREADABLE, as_text, with_data
from tests.support import samples


def parse(texts, label=None, zone=timezone.utc):
    return TaskFormat((), zone).parse(Row(("id",), None, label, None, texts))


@pytest.mark.parametrize("name", READABLE)
def test_an_odd_row_is_read_and_its_repair_noted(name):
    case = READABLE[name]
    parsed = parse(as_text(case.task))
    assert case.found_in(parsed.v10[0], parsed.v10[2]) == case.expected
    assert parsed.notes == {case.note} - {None}
    assert (parsed.last_updated is None) == ("timestamp" not in parsed.v10[0])


@pytest.mark.parametrize("name", UNREADABLE)
def test_what_v1_cannot_hold_is_named(name):
    texts, note = UNREADABLE[name]
    with pytest.raises(UnreadableRowError) as raised:
        parse(texts)
    assert raised.value.note == note


@pytest.mark.parametrize(
    ("stored", "hour"), [("2025-07-02 18:43:53", 16), ("2025-07-02T18:43:53Z", 18), ("2025-07-02T18:43:53-01:00", 19)]
)
def test_the_assumed_zone_applies_only_to_a_time_without_one(stored, hour):
    task = samples.task(status={"state": "working", "timestamp": stored})
    assert parse(as_text(task), zone=ZoneInfo("Europe/Berlin")).last_updated == datetime(2025, 7, 2, hour, 43, 53)


@pytest.mark.parametrize("number", [9007199254740993, 123456789012345678901234567891])
@pytest.mark.parametrize("text", ["plain", "Zürich"])
def test_a_big_integer_keeps_its_digits(number, text):
    parsed = parse(as_text(with_data({"n": number, "text": text})))
    assert f'"n":{number},'.encode() in codec.dumps(parsed.v10[2])
    assert parsed.notes == {Note.BIG_INTEGER}


@pytest.mark.parametrize("column", range(3))
def test_columns_in_different_formats_are_read_by_content(column):
    texts = as_text(samples.task())
    whole = parse(texts).v10
    texts[column] = json.dumps(whole[column])
    parsed = parse(texts)
    assert (parsed.v10, parsed.format, parsed.notes) == (whole, MIXED, {Note.MIXED})


def test_a_label_that_contradicts_the_content_is_noted():
    old = parse(as_text(samples.task()), V10)
    new = parse([json.dumps(column) for column in old.v10], V03)
    assert (old.format, new.format) == (V03, V10)
    assert old.notes == new.notes == {Note.WRONG_LABEL}
    assert old.v10 == new.v10


def test_a_config_keeps_its_first_scheme():
    config = samples.push_config(authentication={"credentials": "c", "schemes": ["Basic", "Bearer"]})
    parsed = ConfigFormat((), timezone.utc).parse(Row(("task", "id"), None, None, None, [json.dumps(config)]))
    assert parsed.v10["authentication"] == {"scheme": "Basic", "credentials": "c"}
    assert parsed.notes == {Note.SEVERAL_SCHEMES}


@pytest.mark.parametrize(("role", "number"), [("user", 2), ("user", 0), ("agent", 1), ("agent", 2**40)])
def test_metadata_from_a_client_cannot_change_a_role(role, number):
    task = samples.task(messages=1)
    metadata = {"a2a_db": {"v": 1, "role": number}}
    task["history"][0] |= {"role": role, "metadata": metadata}
    [message] = parse(as_text(task)).v10[2]
    assert (message["role"], message["metadata"]) == (f"ROLE_{role.upper()}", metadata)
