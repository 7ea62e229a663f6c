"""Writes docs/commands.md from the help texts, and the table of phases in docs/tables.md."""

import re
from pathlib import Path

import click

from a2a_db.cli import root
from a2a_db.phases.table import TRANSITIONS

PAGE = Path(__file__).resolve().parents[2] / "docs" / "commands.md"
TABLES_PAGE = PAGE.with_name("tables.md")
INTRODUCTION = """# Commands

Generated from `--help`. The options of bare `a2a-db` from `--database-url` to `--verbose` apply to every command but
`demo` and `codemod`, before or after its name. See also [exit codes and JSON](output.md).
"""


def contexts(command=root, name="a2a-db", parent=None):
    context = click.Context(command, parent, name, terminal_width=110)
    yield context
    for child_name, child in getattr(command, "commands", {}).items():
        yield from contexts(child, child_name, context)


def render():
    shared = {parameter.name for parameter in root.commands["status"].params}
    sections = [INTRODUCTION]
    for context in contexts():
        command = context.command
        own = [parameter for parameter in command.params if not context.parent or parameter.name not in shared]
        shown = type(command)(command.name, params=own, help=command.help, add_help_option=False)
        shown.commands = getattr(command, "commands", {})
        sections.append(f"## {context.command_path}\n\n```text\n{shown.get_help(context)}\n```\n")
    return "\n".join(sections)


def render_tables_page():
    lines = ["| When | From | To |", "| --- | --- | --- |"]
    for event, transition in TRANSITIONS.items():
        target = f"`{transition.target.value}`" if transition.target else "the phase that it switched from"
        lines.append(f"| {event.value} | {', '.join(f'`{p.value}`' for p in transition.sources)} | {target} |")
    table = "\n".join(["", *lines, ""])
    return re.sub(r"(?s)(<!-- Generated .*? -->\n).*?(<!-- End )", rf"\1{table}\n\2", TABLES_PAGE.read_text())


if __name__ == "__main__":
    TABLES_PAGE.write_text(render_tables_page())
    PAGE.write_text(render())
