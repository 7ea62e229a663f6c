"""docs/agent-changes.md shows the example agents' real code and real behaviour."""

import re

import pytest

from tests.docs import pages
from tests.fleet.clients import ANONYMOUS, RequestFailed
from tests.fleet.instances import EXAMPLES, OLD

PAGE = pages.part("docs/agent-changes.md", until="Frameworks")
SOURCES = {"Before": "agent_v03.py", "After": "agent_v1.py"}


def blocks(language):
    """Each code block, with the paragraph that introduces it."""
    return re.findall(rf"\n\n((?:.+\n)+)\n```{language}\n((?:.*\n)*?)```", PAGE)


def unindented(code):
    return "\n".join(line.strip() for line in code.splitlines())


def test_excerpts_occur_in_the_examples():
    excerpts = [(re.search("Before|After", lead)[0], code) for lead, code in blocks("python")]
    assert len(excerpts) == PAGE.count("```python") > 0
    for row in re.findall(r"^\| `(.+)` \| `(.+)` \|$", PAGE, re.MULTILINE):
        excerpts += zip(SOURCES, row, strict=True)
    for side, code in excerpts:
        assert unindented(code) in unindented((EXAMPLES / SOURCES[side]).read_text()), code


@pytest.fixture
def old_instance(database, fleet):
    (instance,) = fleet.start(OLD)
    database.cli().check()
    return instance


@pytest.mark.engines("sqlite")
def test_card_must_not_offer_1_0_beside_a_0_3_instance(fleet, old_instance, ledger, old_client, new_client):
    # As behind a load balancer: the card comes from 1.x, and the request goes to 0.3.
    (cautious,) = fleet.start("rolling", AGENT_URL=old_instance.url, PROTOCOLS="0.3.0")
    (eager,) = fleet.start("rolling", AGENT_URL=old_instance.url, PROTOCOLS="1.0,0.3.0")

    ledger.begin(ANONYMOUS, new_client, cautious).verify(old_client, cautious)
    with pytest.raises(RequestFailed, match="Method not found"):
        ledger.begin(ANONYMOUS, new_client, eager)
