"""The rolling store's ListTasks, beside the SDK's."""

import base64
import random

import pytest
from a2a.types.a2a_pb2 import ListTasksRequest
from a2a.utils.errors import InvalidParamsError
from google.protobuf.json_format import MessageToDict, ParseDict

from tests.conversions import agents
from tests.conversions.agents import ALICE, BOB, new_task
from tests.formats.test_fuzz import mistyped

TIMES = ["2025-07-02T10:00:00Z", "2025-07-02T10:00:00.000500Z", "1969-12-31T23:59:59.250Z", None]
FILTERS = [
    {},
    {"contextId": "odd"},
    {"status": "TASK_STATE_INPUT_REQUIRED"},
    {"statusTimestampAfter": TIMES[1]},
    {"contextId": "odd", "status": "TASK_STATE_WORKING", "statusTimestampAfter": TIMES[2]},
    {"contextId": "none"},
]


async def fill(database):
    writers = [agents.with_functions(database.engine()), agents.with_readers(database.engine())]
    for number in range(14):
        state = "TASK_STATE_WORKING" if number % 3 else "TASK_STATE_INPUT_REQUIRED"
        task = new_task(f"task?>~é{number * 5 % 14}", state=state, timestamp=TIMES[number % 4])
        task.context_id = "odd" if number % 2 else "even"
        await writers[number // 7].tasks.save(task, BOB if number == 5 else ALICE)
    return writers[0]


async def test_pages_and_tokens_equal_the_sdks(expanded, stock):
    await fill(expanded)
    ours, theirs = agents.rolling(expanded.engine()).tasks, stock.store(expanded.url, user="alice")
    for params in [*({**filters, "pageSize": 3} for filters in FILTERS), {}]:
        while True:
            expected = theirs.list(**params)
            page = await ours.list(ParseDict(params, ListTasksRequest()), ALICE)
            assert MessageToDict(page) == {key: value for key, value in expected.items() if value}, params
            if not page.next_page_token:
                break
            params["pageToken"] = page.next_page_token
    assert page.total_size == 13


@pytest.mark.engines("sqlite", "postgresql")
async def test_tokens_of_the_installed_sdk_are_understood(expanded):
    sdk, ours = await fill(expanded), agents.rolling(expanded.engine())
    token, seen = "", []
    while token or not seen:
        seen += await ours.listed(ALICE, page_size=3, page_token=token)
        token = (await sdk.tasks.list(ListTasksRequest(page_size=3, page_token=token), ALICE)).next_page_token
    assert seen == await sdk.listed(ALICE)


async def test_any_token_gives_a_page_or_a_clear_error(expanded):
    await fill(expanded)
    agent, chance = agents.rolling(expanded.engine()), random.Random(0)
    everything = set(await agent.listed(ALICE))
    texts = ['{"ts":1751450400000000000,"id":"task"}', '{"ts":null,"id":"\\ud83d\\ude42"}', "task?>~é0"]
    odd = [f'{{"ts":{ts},"id":"a"}}' for ts in (10**30, -(10**30), -62135596800 * 10**9, 253402300799 * 10**9, 1.5)]
    odd += ['{"ts":1,"id":"\\u0000"}', '{"ts":1,"id":"\\ud800"}', '{"ts":' + "[" * 100_000, "\0", "🙂" * 5000]
    odd += [mistyped(chance, chance.choice(texts), '019-"\\{}e\0é') for _ in range(60)]
    tokens = [base64.urlsafe_b64encode(text.encode()).decode() for text in odd]
    tokens += [mistyped(chance, chance.choice(tokens[10:]), "A=-_+/ é\0") for _ in range(40)]
    refused = 0
    for token in tokens:
        try:
            assert set(await agent.listed(ALICE, page_token=token)) <= everything
        except InvalidParamsError as error:
            refused += 1
            assert error.message.startswith(("Invalid page token", "Token is not a valid"))
    assert 0 < refused < len(tokens)


async def test_a_turn_on_the_old_sdk_moves_a_task_in_the_list(expanded, old, make_agent):
    store, agent = old.store(expanded.url), make_agent(expanded.engine())
    for number in range(3):
        await agent.tasks.save(new_task(str(number), timestamp=f"2025-07-02T10:00:0{number}.250001Z"), ALICE)
    assert await agent.listed(ALICE) == ["2", "1", "0"]
    for task_id, time in (("0", "2025-07-02T10:00:02.250002+00:00"), ("1", "2025-07-02T12:00:03+02:00")):
        task = store.get(task_id)
        task["status"]["timestamp"] = time
        store.save(task)
    assert await agent.listed(ALICE) == ["1", "0", "2"]
    assert await agent.listed(ALICE, status_timestamp_after={"seconds": 1751450403}) == ["1"]
