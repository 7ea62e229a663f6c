"""Any input gives a value or a clear error that quotes no content."""

import base64
import copy
import json
import random
from datetime import timezone
from zoneinfo import ZoneInfo

import pytest
from a2a.types.a2a_pb2 import Task, TaskPushNotificationConfig
from cryptography.fernet import Fernet
from google.protobuf.json_format import ParseDict
from google.protobuf.timestamp_pb2 import Timestamp
from hypothesis import given
from hypothesis import strategies as st

from a2a_db.batch.rows import Row
from a2a_db.conversions.mapping import columns
from a2a_db.errors import UnreadableRowError
from a2a_db.formats import V10, codec, file_bytes, timestamps
from a2a_db.formats.notes import MEANINGS, Note
from a2a_db.jobs.rows import ConfigFormat, TaskFormat
from tests.formats.cases import COLUMNS, READABLE, as_text, nested
from tests.formats.test_properties import NO_FIELD_IN_V03
from tests.formats.test_rows import parse
from tests.support import samples

ROUNDS = 4000
SECRET = "s3cret"
KEY = Fernet.generate_key()
JUNK = [
    *(None, True, False, 0, 1, -1, 2**40, 10**400, 1.5, float("nan"), "", SECRET, "\ud800", "user", "text", "file"),
    *([], {}, [None], [SECRET], [[]], [{}], {SECRET: SECRET}, {"kind": "data"}, {"text": SECRET}, nested(40)),
    *({"a2a_db": {"v": 1, "role": 0}}, {"a2a_db": {"v": 1, "own": {"a": 1}}}, {"data_part_compat": True}),
]
NAMES = ["kind", "text", "raw", "url", "data", "file", "metadata", "parts", "role", "schemes", "tenant", SECRET]


def mistyped(chance, text, alphabet):
    letters = list(text)
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(letters))
        letters[at : at + chance.randint(0, 2)] = chance.choices(alphabet, k=chance.randint(0, 2))
    return "".join(letters)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def damaged(chance, columns):
    columns = copy.deepcopy(list(columns))
    holder, key = chance.choice(list(places(columns)))
    action = chance.random() if isinstance(holder, dict) else 1
    if action < 0.2:
        del holder[key]
    else:
        holder[chance.choice(NAMES) if action < 0.4 else key] = chance.choice(JUNK)
    return [json.dumps(column).encode() for column in columns]


def attempt(read, *arguments, **options):
    try:
        return read(*arguments, **options)
    except UnreadableRowError as error:
        assert MEANINGS[Note(error.note)] in str(error)
        assert SECRET not in str(error)
        assert error.__cause__ is None
        assert error.__context__ is None or error.__suppress_context__
        return None


def test_timestamps():
    chance, understood = random.Random(0), 0
    seeds = [case.task["status"].get("timestamp") or "" for case in READABLE.values() if case.is_status]
    seeds += ["0001-01-01T00:00:00+00:00", "9999-12-31T23:59:59.999999999-00:00", "0001-01-01 00:00"]
    for _ in range(ROUNDS * 3):
        text = mistyped(chance, chance.choice(seeds), "0123456789-:+.,TZz \n\0٣²")
        result, note = timestamps.to_rfc_3339(text, ZoneInfo("Pacific/Auckland"))
        if result is None:
            assert note is Note.TIMESTAMP_UNKNOWN or not text
            continue
        understood += 1
        judge = Timestamp()
        judge.FromJsonString(result)
        assert abs(judge.ToDatetime() - timestamps.last_updated(result)).total_seconds() < 2e-6
        assert timestamps.to_rfc_3339(result, timezone.utc) == (result, None)
    assert understood > ROUNDS / 10


def test_file_bytes():
    chance = random.Random(0)
    seeds = ["QQ==", "QUJD\nQUJD\nQQ", "----____", "data:text/plain;charset=x;base64,aGk=", "data:,a%20b", ""]
    for _ in range(ROUNDS * 3):
        text = mistyped(chance, chance.choice(seeds), "AQg=+/-_\r\n ,;%é\0")
        raw, _, note = file_bytes.to_base64(text)
        content = base64.b64decode(raw, validate=True)
        assert note is not Note.BYTES_NOT_ENCODED or content == text.encode()
        assert file_bytes.to_base64(raw) == (raw, None, None)


@given(st.binary(max_size=120), st.sampled_from([base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes]))
def test_every_spelling_of_base64_is_decoded(content, encode):
    for text in (encode(content).decode(), encode(content).decode().rstrip("=\n")):
        assert base64.b64decode(file_bytes.to_base64(text)[0]) == content


@pytest.mark.parametrize("start", ["", "data:", "data:a/b;c=", "2025-07-02T18:43:53."])
@pytest.mark.parametrize("unit", ["1", "=", "\n", " ", ";a=b", "[", '{"a":'])
def test_long_input_ends(start, unit):
    text = start + unit * 200_000 + "!"
    assert timestamps.to_rfc_3339(text, timezone.utc) == (None, Note.TIMESTAMP_UNKNOWN)
    assert file_bytes.to_base64(text)[2] is Note.BYTES_NOT_ENCODED
    assert attempt(parse, [text, None, None, None]) is None


def test_tasks_that_the_commands_accept_are_readable_by_both_sdks(old_process):
    chance, form, accepted = random.Random(0), TaskFormat((), timezone.utc), []
    old = parse(as_text(samples.task(messages=3)))
    odd = [NO_FIELD_IN_V03.get(column) for column in COLUMNS]
    seeds = [old.stored, old.v10, odd, form.to_v03(odd)]
    for _ in range(ROUNDS):
        texts = damaged(chance, chance.choice(seeds))
        task = attempt(columns.read_task, "task", "context", texts, [], parse=True)
        parsed = attempt(parse, texts)
        # The commands leave a 1.0 row's depth to 1.x, which wrote it.
        if parsed is None or (parsed.format == V10 and b'{"a": ' * 32 in b"".join(texts)):
            continue
        converted = {"id": "task", "contextId": "context", **dict(zip(COLUMNS, parsed.v10, strict=True))}
        assert task is not None, texts
        assert ParseDict(converted, Task()).history == task.history, texts
        accepted.append(converted | dict(zip(COLUMNS, json.loads(codec.dumps(form.to_v03(parsed.v10))), strict=True)))
    assert ROUNDS / 10 < len(accepted) < ROUNDS
    for task in accepted:
        old_process.validate_task(task)


def test_configs_that_the_commands_accept_are_readable_by_both_sdks(old_process):
    chance, form, accepted = random.Random(0), ConfigFormat([KEY], timezone.utc), 0
    seeds = [samples.push_config(), {"taskId": "task", "url": "u", "authentication": {"scheme": "Basic"}}]
    for _ in range(ROUNDS // 4):
        [data] = damaged(chance, [chance.choice(seeds)])
        data = Fernet(KEY).encrypt(data)[: chance.choice([None, 40])] if chance.random() < 0.2 else data
        config = attempt(columns.read_config, "task", "id", data, None, [Fernet(KEY)])
        if parsed := attempt(form.parse, Row(("task", "id"), None, None, None, [data])):
            accepted += 1
            assert ParseDict(parsed.v10, TaskPushNotificationConfig()) == config.config, data
            old_process.validate_config(form.to_v03(parsed.v10))
    assert accepted > 20


def test_broken_text():
    chance, texts, refused = random.Random(0), as_text(samples.task(messages=2)), 0
    for _ in range(ROUNDS):
        raw = [text.encode() for text in texts]
        column = chance.randrange(4)
        raw[column] = mistyped(chance, texts[column], '"\\{}[],:u\0\xff\xed\xa0').encode("latin-1")
        task = attempt(columns.read_task, "task", "context", raw, [], parse=True)
        refused += task is None
        assert attempt(parse, raw) is None or task is not None
    assert 0 < refused < ROUNDS


@given(st.text(st.sampled_from('\\"xuU0\0\n\x7fé東🙂\U0010ffff') | st.characters(exclude_categories=["Cs"])))
def test_any_text_is_written_as_ascii(text):
    assert json.loads(codec.dumps({text: [text + "é"]}).decode("ascii")) == {text: [text + "é"]}
