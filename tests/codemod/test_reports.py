"""What the codemod cannot be sure of, it names. In reports.txt, `#! code` marks each line that must be named."""

import re

import pytest

from a2a_db.codemod.results import Topic
from tests.codemod.running import cases, converted
from tests.support.commands import CHECKOUT

CASES = cases("reports.txt")


@pytest.mark.parametrize("source", CASES.values(), ids=CASES)
def test_exactly_the_marked_lines_are_reported_on_every_run(source):
    marked = {(at, code) for at, line in enumerate(source.split("\n"), 1) for code in re.findall(r"#! (\S+)", line)}
    first = converted(source)
    second = converted(first.source)

    assert {(place.line, place.code) for place in first.places} == marked
    assert second.source == first.source
    assert sorted(place.code for place in second.places) == sorted(place.code for place in first.places)


def test_every_topic_has_its_section_in_the_docs():
    headings = re.findall(r"^### (.*)", (CHECKOUT / "docs" / "codemod.md").read_text(), re.MULTILINE)
    assert [heading.lower().replace(" ", "-") for heading in headings] == [topic.value for topic in Topic]
