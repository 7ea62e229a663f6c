"""Writes the generated parts of the manual: the help texts, and the table of phases."""

import re

import click

from a2a_db.cli import flags, root
from a2a_db.phases.table import TRANSITIONS
from tests.support.commands import CHECKOUT


def contexts(command=root, name="a2a-db", parent=None):
    context = click.Context(command, parent, name, terminal_width=110)
    yield context
    for child_name, child in getattr(command, "commands", {}).items():
        yield from contexts(child, child_name, context)


def help_texts():
    shared = {parameter.name for parameter in flags.shared(click.Command(None)).params}
    for context in contexts():
        command = context.command
        own = [parameter for parameter in command.params if not context.parent or parameter.name not in shared]
        shown = type(command)(command.name, params=own, help=command.help, add_help_option=False)
        shown.commands = getattr(command, "commands", {})
        yield f"### {context.command_path}\n\n```text\n{shown.get_help(context)}\n```\n"


def table_of_phases():
    yield "| When | From | To |\n| --- | --- | --- |"
    for event, transition in TRANSITIONS.items():
        target = f"`{transition.target.value}`" if transition.target else "the phase that it switched from"
        yield f"| {event.value} | {', '.join(f'`{p.value}`' for p in transition.sources)} | {target} |"
    yield ""


GENERATED = {CHECKOUT / "docs" / "commands.md": help_texts, CHECKOUT / "docs" / "concepts.md": table_of_phases}


def render(page):
    before, _, after = re.split(r"(?s)(?<=reference -->\n)(.*)(?=<!-- End )", page.read_text())
    return "\n".join([before, *GENERATED[page](), after])


if __name__ == "__main__":
    for page in GENERATED:
        page.write_text(render(page))
