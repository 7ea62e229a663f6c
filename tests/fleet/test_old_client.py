"""A 0.3 client and its webhook get from the 1.x example what they got from the 0.3 one, on every transport."""

import copy
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.docs import pages
from tests.fleet import differences
from tests.fleet.instances import CONVERTED, OLD
from tests.fleet.recording import record


@pytest.mark.engines("postgresql")
def test_only_the_listed_differences_remain(database, fleet, webhooks):
    (old,) = fleet.start(OLD)
    database.cli().check()
    instances = fleet.start("compat", "rolling", "framework", CONVERTED, PROTOCOLS="0.3.0")
    with ThreadPoolExecutor(2) as pool:
        before, *after = pool.map(lambda instance: record(instance, webhooks), [old, *instances])

    assert before["JSON-RPC"]["get"][0]["history"][0]["parts"][1]["data"]["order"] == 1234567890123456789
    assert [len(before[transport]["webhook of the streamed task"]) for transport in differences.TRANSPORTS] == [7] * 3
    for found in after:
        differences.assert_no_others(copy.deepcopy(before), found)


def test_the_docs_list_those_differences():
    section = pages.part("docs/agent-changes.md", "What a 0.3 client can notice", until="Frameworks")
    assert re.findall(r"^\| ([^|-]+?) \|", section, re.MULTILINE)[1:] == list(differences.DIFFERENCES)
