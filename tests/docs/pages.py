"""The text of the manual's pages."""

from tests.support.commands import CHECKOUT


def part(page, start=None, *, until=None):
    """A page from one of its `##` headings to another. A heading that is not there is an error."""
    text = (CHECKOUT / page).read_text()
    first, last = (text.index(f"\n## {heading}\n") if heading else None for heading in (start, until))
    return text[first:last]
