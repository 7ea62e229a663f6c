"""One module's source in, its source for 1.x out."""

import ast
import difflib
import re
import warnings
from dataclasses import dataclass

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from a2a_db.codemod.results import Place, Topic
from a2a_db.codemod.rewrite import Rewrite
from a2a_db.codemod.rules import PLANNERS, RULES

_IGNORE = re.compile(r"#.*\ba2a-db: *ignore\b")
_IMPORTS_SDK = re.compile(r"\b(from|import)\b[^\n#]*\b(a2a|adk)\b")


@dataclass(frozen=True)
class Converted:
    source: str
    # With the lines of the original source.
    places: list[Place]


def convert(source: str, file: str) -> Converted:
    """Rewrites a module. One that cannot be rewritten comes back as it was, with a place that says why."""
    try:
        if not _IMPORTS_SDK.search(source) and _is_valid(source):
            return Converted(source, [])
        module = cst.parse_module(source)
    except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
        return _left(source, file, getattr(error, "raw_line", 1), "This file does not parse")
    try:
        rewrite = Rewrite(module, RULES, file)
        for planner in PLANNERS:
            planner(rewrite)
        result = rewrite.result().code
        if result != source and not _is_valid(result):
            cst.parse_module(result)
    except RecursionError:
        return _left(source, file, 1, "This file nests too deeply")
    except Exception as error:
        # One odd file must not stop the rest of a project, and must not be written half-converted.
        return _left(source, file, 1, f"The codemod failed on this file ({type(error).__name__})")
    return Converted(result, _places(rewrite, source, file))


def _is_valid(source: str) -> bool:
    """A quick test by Python's own parser. LibCST also knows the syntax of later releases."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _left(source: str, file: str, line: int, why: str) -> Converted:
    return Converted(source, [Place.at(file, line, Topic.UNREADABLE, f"{why}, and was left as it is.")])


def _places(rewrite: Rewrite, source: str, file: str) -> list[Place]:
    if not rewrite.reports:
        return []
    tree, lines = rewrite.tree, source.split("\n")
    positions = MetadataWrapper(tree.module, unsafe_skip_copy=True).resolve(PositionProvider)
    places = set()
    for node, topic, reason in rewrite.reports:
        # What is inside a quoted annotation has no position of its own.
        line = next(positions[child].start.line for child, _ in tree.climb(node) if child in positions)
        if not _IGNORE.search("".join(lines[line - 1 : line])):
            places.add(Place.at(file, line, topic, reason))
    return sorted(places)


def moved_lines(before: str, after: str) -> dict[int, int]:
    """For each line of the original, the line of the result that is most like it."""
    old, new = before.split("\n"), after.split("\n")
    lines = {}
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        for at in range(start, end):
            candidates = new[new_start:new_end] if tag == "replace" else []
            closest = difflib.get_close_matches(old[at], candidates, n=1, cutoff=0)
            offset = candidates.index(closest[0]) if closest else (at - start) * (tag == "equal")
            lines[at + 1] = new_start + offset + 1
    return lines
