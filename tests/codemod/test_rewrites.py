"""Code gives the same result before the codemod, on the real 0.3, and after it, on the real 1.x."""

import re

import pytest

from tests.codemod.running import cases, converted, on_both

VALUES, AGENTS = cases("values.txt"), cases("agents.txt")
# What the SDK itself adds to an answer. A 0.3 client ignores the first two, and the others are 0.3's defaults.
ADDED_BY_THE_SDK = {
    "supportedInterfaces": ...,
    "extendedAgentCard": ...,
    "append": False,
    "lastChunk": False,
    "data": None,
}


@pytest.fixture(scope="module")
def outcomes():
    return on_both(VALUES | AGENTS)


def results(outcomes, name):
    assert [outcome.get("failure") for outcome in outcomes[name]] == [None, None]
    return [outcome["result"] for outcome in outcomes[name]]


@pytest.mark.parametrize("name", VALUES)
def test_values_are_the_same(outcomes, name):
    before, after = results(outcomes, name)
    assert before is not None
    assert after == before


def as_seen(value):
    if isinstance(value, list):
        return [as_seen(item) for item in value]
    if not isinstance(value, dict):
        return value
    added = {key for key, default in ADDED_BY_THE_SDK.items() if default is ... or value.get(key) is default}
    return {key: "TIME" if key == "timestamp" else as_seen(item) for key, item in value.items() if key not in added}


@pytest.mark.parametrize("name", AGENTS)
def test_a_03_client_gets_the_same_answers(outcomes, name):
    before, after = map(as_seen, results(outcomes, name))
    # On 1.x, a new task's stream always opens with the task.
    for old, new in zip(before["message/stream"], after["message/stream"], strict=True):
        if len(new) == len(old) + 1:
            assert new.pop(0)["result"]["status"] == {"state": "submitted"}
    assert after == before


@pytest.mark.parametrize("source", (VALUES | AGENTS).values(), ids=VALUES | AGENTS)
def test_nothing_is_reported_no_comment_is_lost_and_a_second_run_changes_nothing(source):
    first = converted(source)
    assert first.places == []
    assert set(re.findall(r"# .*", source)) <= set(re.findall(r"# .*", first.source))
    assert converted(first.source) == first


def test_layout_and_comments_stay():
    before = """
        # A licence.
        import os

        from a2a.types import (  # the types
            Part,
            TaskState,  # for updates
            TextPart,
        )
        from a2a.utils import new_agent_text_message as say


        async def tell(updater,   text):
        \tawait updater.update_status(
        \t\tTaskState.working,  # not done
        \t\tsay(text, os.sep),
        \t\tfinal=False,  # more follows
        \t)
        \treturn Part(
        \t\troot=TextPart(
        \t\t\ttext='a' 'b',  # two halves
        \t\t)
        \t)
    """
    after = converted(before).source
    assert after.startswith("# A licence.\nimport os\n\nfrom a2a.helpers import new_text_message\n")
    assert "# the types\n# for updates\nfrom a2a.types import (\n    Part,\n    TaskState,\n)\n" in after
    assert after.endswith(
        "async def tell(updater,   text):\n"
        "\t# more follows\n"
        "\tawait updater.update_status(\n"
        "\t\tTaskState.TASK_STATE_WORKING,  # not done\n"
        "\t\tnew_text_message(text, context_id=os.sep),\n"
        "\t)\n"
        "\treturn Part(\n"
        "\t\ttext='a' 'b',  # two halves\n"
        "\t)\n"
    )


def test_the_task_is_published_only_when_it_is_new():
    after = converted("""
        from a2a.utils import new_task

        class Agent:
            async def execute(self, context, event_queue):
                task = context.current_task or new_task(context.message)
                await event_queue.enqueue_event(task)
    """).source
    assert after.endswith("        if not context.current_task:\n            await event_queue.enqueue_event(task)\n")


def test_a_card_offers_03_whatever_it_claimed():
    after = converted("from a2a.types import AgentCard\nAgentCard(url=URL, protocol_version='1.0')").source
    assert "[AgentInterface(url=URL, protocol_binding='JSONRPC', protocol_version='0.3.0')]" in after
