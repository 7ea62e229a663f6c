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


def source_texts():
    files = [path for folder in ("a2a_db", "conversions") for path in (CHECKOUT / folder).rglob("*.py")]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text()))]
    return "\n".join(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))


def assert_exists(target, anchor):
    assert target.exists(), target
    if anchor:
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("path", reference.GENERATED, ids=lambda path: path.name)
def test_the_generated_parts_are_current(path):
    assert path.read_text() == reference.render(path), "run: python -m tests.docs.reference"


def test_the_reference_has_the_options_of_each_command():
    shared, *sections = page("commands.md").split("\n### a2a-db")[1:]
    for context, section in zip(list(reference.contexts())[1:], sections, strict=True):
        shown = [p.opts[0] for p in context.command.params if p.param_type_name == "option" and not p.hidden]
        assert [flag for flag in shown if f"  {flag}" not in shared + section] == [], context.command_path


def test_every_command_has_an_example_and_every_option_a_help():
    for context in reference.contexts():
        assert "Example" in context.command.help, context.command_path
        assert all(option.help for option in context.command.params if option.param_type_name == "option")


def test_the_api_and_the_kinds_of_rows_are_documented():
    assert [name for name in api.__all__ if f"`{name}" not in page("python-api.md")] == []
    assert [note.value for note in Note if f"`{note.value}`" not in "".join(map(Path.read_text, PAGES))] == []


def test_troubleshooting_quotes_real_messages():
    texts = source_texts()
    quoted = re.findall(r"^\| `([^`]+)` \|", page("troubleshooting.md"), re.MULTILINE)
    assert len(quoted) > 20
    assert [message for message in quoted if message not in texts] == []


def test_links_that_messages_print_lead_somewhere():
    links = re.findall(r"(docs/[\w/-]+\.md)#?([\w-]*)", source_texts())
    assert links
    for name, anchor in links:
        assert_exists(CHECKOUT / name, anchor)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    assert path.name == "README.md" or f"docs/{path.name}" in PAGES[0].read_text()
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        assert_exists(path.parent / name if name else path, anchor)


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r"^(uv run .*pytest.*?) *(?:#.*)?$", PAGES[0].read_text(), re.MULTILINE)
    assert command in (CHECKOUT / ".ci" / "run").read_text()
