"""Results as text or JSON. Ids, names and owners are users' text, and never reach a terminal raw."""

from __future__ import annotations

import json as stdlib_json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from a2a_db.counting import counted

if TYPE_CHECKING:
    from a2a_db.batch.tally import Rows, Tally
    from a2a_db.checks.findings import Finding
    from a2a_db.commands.exports import Export
    from a2a_db.commands.results import RowsResult

_COLOURS = {"blocker": "red", "warning": "yellow", "info": "blue"}
_COUNTERS = {"originals_saved": "originals saved", "restored": "restored", "quarantined": "quarantined"}


def printable(text: str, keep: str = "") -> str:
    return "".join(char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text)


def json(value: Any) -> None:
    import msgspec

    click.echo(stdlib_json.dumps(msgspec.to_builtins(value), indent=2))


def line(text: str = "", *, label: str = "", colour: str | None = None, indent: int = 0, err: bool = False) -> None:
    """Print a line, wrapped on a terminal, with `label` in bold in its first `indent` columns."""
    text, indent = printable(text), max(indent, len(label) + bool(label))
    if sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns - indent - 1, 30)
        text = f"\n{' ' * indent}".join(textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False))
    start = click.style(label, fg=colour, bold=True) if label else ""
    click.echo(f"{start}{' ' * (indent - len(label))}{text}".rstrip(), err=err)


def next_step(text: str, *, err: bool = False) -> None:
    line(text, label="Next:", colour="green", err=err)


def notices(texts: Iterable[str]) -> None:
    for text in texts:
        line(text, label="Note:", colour="yellow")


def table(headings: Sequence[str], rows: Sequence[Sequence[str | int]], *, right: Sequence[int] = ()) -> None:
    cells = [[f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        padded = (
            cell.rjust(width) if at in right else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        click.secho(f"  {'  '.join(padded)}".rstrip(), bold=number == 0 or None)


def findings(found: Iterable[Finding]) -> None:
    for finding in found:
        line(
            f"{finding.message} {finding.remedy}",
            label=finding.level.value,
            colour=_COLOURS[finding.level.value],
            indent=9,
        )


def tallies(tables: dict[str, Tally], changed: str) -> None:
    from a2a_db.formats.notes import MEANINGS, Note

    def noted(name: str, groups: dict[str, Rows], label: str, colour: str, shown: int) -> None:
        for note, rows in sorted(groups.items()):
            line(
                f"{rows.count:,} in {name}: {MEANINGS[Note(note)]} ({note}).",
                label=label,
                colour=colour,
                indent=9,
            )
            more = f", and {rows.count - shown:,} more" if rows.count > shown else ""
            line(", ".join(rows.ids[:shown]) + more, indent=9)

    used = [name for name in _COUNTERS if any(tally.counts.get(name) for tally in tables.values())]
    rows: list[list[str | int]] = [
        [name, t.read, t.changed, *(t.counts.get(c, 0) for c in used)] for name, t in tables.items()
    ]
    if rows:
        table(["table", "read", changed, *(_COUNTERS[name] for name in used)], rows, right=range(1, 9))
    for name, tally in tables.items():
        noted(name, tally.notes, "noted", "blue", 2)
    for name, tally in tables.items():
        noted(name, tally.problems, "decide", "red", 20)


def rows_result(result: RowsResult) -> None:
    verb = "Dry run of" if result.dry_run else "Finished"
    phase = result.phase and result.phase.value
    line(f"{verb} {result.command} on {result.database} in {result.seconds:.1f} s. Phase: {phase}.")
    tallies(result.tables, "would change" if result.dry_run else "changed")
    for change in result.schema_changes:
        line(change, label="done", colour="green", indent=9)
    notices(result.notices)
    next_step(result.next_step)


def export(what: str, result: Export) -> None:
    line(f"Wrote {counted(result.count, what)} to {result.file}.")
    if result.left_out:
        reason = "their id or owner would be read back as another"
        line(
            f"{counted(result.left_out, 'task')}, since {reason}: {', '.join(result.left_out_ids[:20])}",
            label="left",
            colour="red",
        )
    notices(result.notices)
    next_step(result.next_step)
