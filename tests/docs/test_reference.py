import ast
import re
from pathlib import Path

import pytest

from a2a_db import api
from a2a_db.formats.notes import Note
from tests.docs import reference
from tests.support.commands import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def page(name):
    return (CHECKOUT / "docs" / name).read_text()


def test_the_command_reference_is_the_help():
    assert reference.PAGE.read_text() == reference.render(), "run: python -m tests.docs.reference"


def test_the_table_of_phases_is_the_one_in_the_code():
    assert page("tables.md") == reference.render_tables_page(), "run: python -m tests.docs.reference"


def test_every_command_has_an_example_and_every_option_a_help():
    for context in reference.contexts():
        assert "Example" in context.command.help, context.command_path
        assert all(option.help for option in context.command.params if option.param_type_name == "option")


def test_the_api_and_the_kinds_of_rows_are_documented():
    assert [name for name in api.__all__ if f"`{name}" not in page("python-api.md")] == []
    assert [note.value for note in Note if f"`{note.value}`" not in "".join(map(Path.read_text, PAGES))] == []


def test_troubleshooting_quotes_real_messages():
    files = [path for folder in ("a2a_db", "conversions") for path in (CHECKOUT / folder).rglob("*.py")]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text()))]
    texts = "\n".join(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    quoted = re.findall(r"^\| `([^`]+)` \|", page("troubleshooting.md"), re.MULTILINE)
    assert len(quoted) > 20
    assert [message for message in quoted if message not in texts] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    assert path.name == "README.md" or f"docs/{path.name}" in PAGES[0].read_text()
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r"^(uv run .*pytest.*?) *(?:#.*)?$", PAGES[0].read_text(), re.MULTILINE)
    assert command in (CHECKOUT / ".ci" / "run").read_text()
